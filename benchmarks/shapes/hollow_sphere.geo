// An eighth of a hollow sphere with radii 100 and 200.
Point(1) = {0, 0, 0};
For shell In {1:2}
  n = 10 * shell;
  Point(n + 1) = {100 * shell, 0, 0, 20};
  Point(n + 2) = {0, 100 * shell, 0, 20};
  Point(n + 3) = {0, 0, 100 * shell, 20};
  For i In {1:3}
    Circle(n + i) = {n + i, 1, n + i % 3 + 1};
  EndFor
  Curve Loop(n) = {n + 1 : n + 3};
  Surface(n) = {n} In Sphere {1};
EndFor

For i In {1:3}
  Line(i) = {10 + i, 20 + i};
EndFor
For i In {1:3}
  Curve Loop(i) = {i, 20 + i, -(i % 3 + 1), -(10 + i)};
  Plane Surface(i) = {i};
EndFor
Surface Loop(1) = {1, 2, 3, 10, 20};
Volume(1) = {1};

Physical Surface("inner") = {10};
Physical Volume("wall") = {1};
