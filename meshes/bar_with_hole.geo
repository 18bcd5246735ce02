// An eighth of a thick bar with a drilled hole, graded towards the hole.
SetFactory("OpenCASCADE");

Box(1) = {0, 0, 0, 4, 2, 1};
Cylinder(2) = {0, 0, -1, 0, 0, 3, 1};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };

Field[1] = MathEval;
Field[1].F = "0.15 * sqrt(x^2 + y^2)";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;

Physical Volume("bar") = {3};
