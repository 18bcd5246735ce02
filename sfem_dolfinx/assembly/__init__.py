"""From smoothed gradients, materials and loads to PETSc matrices and force vectors."""
