// NAFEMS LE1: a quarter membrane between two ellipses, in mm, graded towards (2000, 0).
DefineConstant[ quads = 0 ];

Point(1) = {0, 0, 0};
Point(2) = {2000, 0, 0, 12};
Point(3) = {3250, 0, 0, 100};
Point(4) = {0, 2750, 0, 150};
Point(5) = {0, 1000, 0, 120};

Line(1) = {2, 3};
Ellipse(2) = {3, 1, 3, 4};
Line(3) = {4, 5};
Ellipse(4) = {5, 1, 2, 2};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

If (quads)
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("outer") = {2};
Physical Curve("left") = {3};
Physical Curve("inner") = {4};
Physical Surface("membrane") = {1};
