// A square beam of unstructured tetrahedra.
SetFactory("OpenCASCADE");

Box(1) = {0, 0, 0, 5, 1, 1};
MeshSize{:} = 0.25;

Physical Volume("beam") = {1};
