// The upper half of a strip with a V-notch of 90 degrees in each edge, cut along its axis too.
Point(1) = {0, 0, 0, 1};
Point(2) = {6, 0, 0, 0.2};
Point(3) = {10, 4, 0, 1};
Point(4) = {10, 20, 0, 1.5};
Point(5) = {0, 20, 0, 1.5};

For i In {1:5}
  Line(i) = {i, i % 5 + 1};
EndFor
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

Physical Surface("strip") = {1};
