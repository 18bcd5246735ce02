// The gauge section of a tensile specimen with a central hole.
DefineConstant[ length = 80, width = 20, radius = 4 ];

fine = 0.25 * radius;
coarse = 0.2 * width;

Point(1) = {0, 0, 0, coarse};
Point(2) = {length, 0, 0, coarse};
Point(3) = {length, width, 0, coarse};
Point(4) = {0, width, 0, coarse};
Point(5) = {length / 2, width / 2, 0};
Point(6) = {length / 2 + radius, width / 2, 0, fine};
Point(7) = {length / 2, width / 2 + radius, 0, fine};
Point(8) = {length / 2 - radius, width / 2, 0, fine};
Point(9) = {length / 2, width / 2 - radius, 0, fine};
Point(10) = {length / 2, 0, 0, 2 * fine};
Point(11) = {length / 2, width, 0, 2 * fine};

Line(1) = {1, 10};
Line(2) = {10, 2};
Line(3) = {2, 3};
Line(4) = {3, 11};
Line(5) = {11, 4};
Line(6) = {4, 1};
Circle(7) = {6, 5, 7};
Circle(8) = {7, 5, 8};
Circle(9) = {8, 5, 9};
Circle(10) = {9, 5, 6};
Curve Loop(1) = {1:6};
Curve Loop(2) = {7:10};
Plane Surface(1) = {1, 2};

Physical Point("corner") = {1};
Physical Curve("right") = {3};
Physical Curve("left") = {6};
Physical Curve("hole") = {7:10};
Physical Surface("plate") = {1};
