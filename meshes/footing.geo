// Half of the ground under a strip footing, graded towards the footing's edge.
DefineConstant[ half_width = 50, width = 500, depth = 500, quads = 0 ];

Point(1) = {0, -depth, 0};
Point(2) = {width, -depth, 0};
Point(3) = {width, 0, 0};
Point(4) = {half_width, 0, 0};
Point(5) = {0, 0, 0};

For i In {1:5}
  Line(i) = {i, i % 5 + 1};
EndFor
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

// Prandtl's mechanism fans out from the edge, and reaches two half-widths beyond it.
Field[1] = Distance;
Field[1].PointsList = {4};
Field[2] = MathEval;
Field[2].F = Sprintf("%g + 0.1 * F1 + 0.1 * max(0, F1 - %g)", half_width / 100, 2 * half_width);
Background Field = 2;
Mesh.MeshSizeExtendFromBoundary = 0;

If (quads)
  Recombine Surface{1};
EndIf

Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("surface") = {3};
Physical Curve("footing") = {4};
Physical Curve("left") = {5};
Physical Surface("soil") = {1};
