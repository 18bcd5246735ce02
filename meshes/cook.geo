// Cook's tapered membrane, graded towards the singular upper left corner.
DefineConstant[ quads = 0 ];

Point(1) = {0, 0, 0, 2.5};
Point(2) = {48, 44, 0, 1.5};
Point(3) = {48, 52, 0, 1.5};
Point(4) = {48, 60, 0, 1.2};
Point(5) = {0, 44, 0, 0.5};

Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 5};
Line(5) = {5, 1};
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

If (quads)
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("right") = {2, 3};
Physical Curve("top") = {4};
Physical Curve("left") = {5};
Physical Surface("membrane") = {1};
