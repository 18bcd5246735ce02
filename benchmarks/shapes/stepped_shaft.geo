// The section of a solid shaft about the y axis, whose radius steps sharply from 15 to 8.
Point(1) = {0, 0, 0, 1.5};
Point(2) = {15, 0, 0, 1.5};
Point(3) = {15, 20, 0, 1.5};
Point(4) = {8, 20, 0, 0.4};
Point(5) = {8, 45, 0, 1.5};
Point(6) = {0, 45, 0, 1.5};

For i In {1:6}
  Line(i) = {i, i % 6 + 1};
EndFor
Curve Loop(1) = {1:6};
Plane Surface(1) = {1};

Physical Surface("shaft") = {1};
