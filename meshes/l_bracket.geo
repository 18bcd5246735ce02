// The unit square less its upper right part, graded towards the re-entrant corner.
DefineConstant[ width = 0.4, quads = 0 ];

coarse = width / 10;

Point(1) = {0, 0, 0, coarse};
Point(2) = {1, 0, 0, coarse};
Point(3) = {1, width, 0, coarse};
Point(4) = {width, width, 0, coarse / 6};
Point(5) = {width, 1, 0, coarse};
Point(6) = {0, 1, 0, coarse};

For i In {1:6}
  Line(i) = {i, i % 6 + 1};
EndFor
Curve Loop(1) = {1:6};
Plane Surface(1) = {1};

If (quads)
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("inner") = {3, 4};
Physical Curve("top") = {5};
Physical Curve("left") = {6};
Physical Surface("bracket") = {1};
