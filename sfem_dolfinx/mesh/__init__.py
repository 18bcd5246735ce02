"""From a mesh file to the cells, nodes and groups that each rank works on."""
