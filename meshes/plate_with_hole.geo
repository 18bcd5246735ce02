// A quarter of a square plate with a central hole.
DefineConstant[ side = 5, radius = 1, quads = 0 ];

fine = 0.06 * radius;
coarse = 0.08 * side;

Point(1) = {0, 0, 0};
Point(2) = {radius, 0, 0, fine};
Point(3) = {side, 0, 0, coarse};
Point(4) = {side, side, 0, coarse};
Point(5) = {0, side, 0, coarse};
Point(6) = {0, radius, 0, fine};

Line(1) = {2, 3};
Line(2) = {3, 4};
Line(3) = {4, 5};
Line(4) = {5, 6};
Circle(5) = {6, 1, 2};
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

If (quads)
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("top") = {3};
Physical Curve("left") = {4};
Physical Curve("hole") = {5};
Physical Surface("plate") = {1};
