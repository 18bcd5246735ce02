// A quarter of a square plate with a round inclusion.
Point(1) = {0, 0, 0, 0.25};
Point(2) = {1, 0, 0, 0.12};
Point(3) = {3, 0, 0, 0.3};
Point(4) = {3, 3, 0, 0.3};
Point(5) = {0, 3, 0, 0.3};
Point(6) = {0, 1, 0, 0.12};

For i In {1:6}
  Line(i) = {i, i % 6 + 1};
EndFor
Circle(7) = {2, 1, 6};
Curve Loop(1) = {2, 3, 4, 5, -7};
Plane Surface(1) = {1};
Curve Loop(2) = {1, 7, 6};
Plane Surface(2) = {2};

Physical Surface("matrix") = {1};
Physical Surface("inclusion") = {2};
