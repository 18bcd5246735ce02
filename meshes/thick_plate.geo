// NAFEMS LE10: a quarter plate between two ellipses, in mm, graded towards (2000, 0, 300).

Point(1) = {0, 0, 0};
Point(2) = {2000, 0, 0};
Point(3) = {3250, 0, 0};
Point(4) = {0, 2750, 0};
Point(5) = {0, 1000, 0};

Line(1) = {2, 3};
Ellipse(2) = {3, 1, 3, 4};
Line(3) = {4, 5};
Ellipse(4) = {5, 1, 2, 2};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

// Two halves, so that the mesh follows the supported curve on the mid-plane. Each list holds the
// far face, the volume, and the faces swept by the curves 1 to 4.
upper[] = Extrude {0, 0, 300} { Surface{1}; };
lower[] = Extrude {0, 0, -300} { Surface{1}; };

Field[1] = MathEval;
Field[1].F = "min(85, 5 + 0.08 * sqrt((x - 2000)^2 + y^2 + (z - 300)^2))";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;

Physical Curve("midline") = {2};
Physical Surface("top") = {upper[0]};
Physical Surface("bottom") = {lower[0]};
Physical Surface("front") = {upper[2], lower[2]};
Physical Surface("outer") = {upper[3], lower[3]};
Physical Surface("left") = {upper[4], lower[4]};
Physical Surface("inner") = {upper[5], lower[5]};
Physical Volume("plate") = {upper[1], lower[1]};
