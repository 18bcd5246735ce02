// A tapered crank with two eyes: a plate, or a solid if it has a thickness.
DefineConstant[ thickness = 0 ];
SetFactory("OpenCASCADE");

Disk(1) = {0, 0, 0, 20};
Disk(2) = {90, 0, 0, 12};
Point(11) = {0, -16, 0};
Point(12) = {90, -8, 0};
Point(13) = {90, 8, 0};
Point(14) = {0, 16, 0};
For i In {0:3}
  Line(11 + i) = {11 + i, 11 + (i + 1) % 4};
EndFor
Curve Loop(11) = {11:14};
Plane Surface(3) = {11};
Disk(4) = {0, 0, 0, 10};
Disk(5) = {90, 0, 0, 5};
BooleanUnion(6) = { Surface{1}; Delete; }{ Surface{2, 3}; Delete; };
BooleanDifference(7) = { Surface{6}; Delete; }{ Surface{4, 5}; Delete; };

If (thickness)
  Extrude {0, 0, thickness} { Surface{7}; }
  Physical Volume("crank") = Volume{:};
  Physical Surface("hub") = Surface In BoundingBox{-11, -11, -1, 11, 11, thickness + 1};
  Physical Surface("pin") = Surface In BoundingBox{84, -6, -1, 96, 6, thickness + 1};
Else
  Physical Surface("crank") = {7};
  Physical Curve("hub") = Curve In BoundingBox{-11, -11, -1, 11, 11, 1};
  Physical Curve("pin") = Curve In BoundingBox{84, -6, -1, 96, 6, 1};
EndIf

Mesh.MeshSizeMax = 1;
