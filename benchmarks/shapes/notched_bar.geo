// A quarter of a flat bar with two round notches, pulled along x.
length = 20; width = 10; radius = 4;

Point(1) = {0, 0, 0, 0.8};
Point(2) = {length, 0, 0, 2.5};
Point(3) = {length, width, 0, 2.5};
Point(4) = {radius, width, 0, 1};
Point(5) = {0, width, 0};
Point(6) = {0, width - radius, 0, 0.5};

Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Circle(4) = {4, 5, 6};
Line(5) = {6, 1};
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("left") = {5};
Physical Surface("bar") = {1};
