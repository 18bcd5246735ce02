// A strip with two unequal holes.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 50, 30};
Disk(2) = {17, 12, 0, 5};
Disk(3) = {32, 19, 0, 3};
BooleanDifference(4) = { Surface{1}; Delete; }{ Surface{2, 3}; Delete; };

Physical Surface("strip") = {4};
Mesh.MeshSizeMax = 1.5;
