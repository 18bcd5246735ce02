// An eighth of a thick hollow sphere, graded towards the cavity.
SetFactory("OpenCASCADE");

Sphere(1) = {0, 0, 0, 2, 0, Pi / 2, Pi / 2};
Sphere(2) = {0, 0, 0, 1, 0, Pi / 2, Pi / 2};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };

Field[1] = MathEval;
Field[1].F = "0.15 * sqrt(x^2 + y^2 + z^2)";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;

e = 1e-3;
Physical Surface("cavity") = Surface In BoundingBox {-e, -e, -e, 1 + e, 1 + e, 1 + e};
Physical Volume("shell") = {3};
