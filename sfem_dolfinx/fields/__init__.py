"""Results as plain arrays. Nothing here needs DOLFINx, PETSc or MPI."""
