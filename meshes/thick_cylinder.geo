// A quarter of the cross-section of a thick cylinder, in mm, graded towards the bore.
DefineConstant[ inner_radius = 100, outer_radius = 200, quads = 0 ];

wall = outer_radius - inner_radius;

Point(1) = {0, 0, 0};
Point(2) = {inner_radius, 0, 0, wall / 20};
Point(3) = {outer_radius, 0, 0, wall / 10};
Point(4) = {0, outer_radius, 0, wall / 10};
Point(5) = {0, inner_radius, 0, wall / 20};

Line(1) = {2, 3};
Circle(2) = {3, 1, 4};
Line(3) = {4, 5};
Circle(4) = {5, 1, 2};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

If (quads)
  Transfinite Curve{1, -3} = 15 Using Progression 1.05;
  Transfinite Curve{2, 4} = 33;
  Transfinite Surface{1};
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("outer") = {2};
Physical Curve("left") = {3};
Physical Curve("inner") = {4};
Physical Surface("wall") = {1};
