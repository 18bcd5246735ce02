name: sfem-dolfinx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - fenics-dolfinx=0.11
  - mpich
  - petsc4py
  - mpi4py
  - python-gmsh
  - meshio
  - pytorch-cpu
  - numpy
  - scipy
  - numba
  - array-api-compat
  - lazy_loader
  - pyvista
  - mesalib # renders pictures with no display
  - matplotlib-base
  - pandas
  - openpyxl
  - rich
  - safetensors
  - threadpoolctl
  - gfortran
  - pytest
  - ruff
  - mypy
