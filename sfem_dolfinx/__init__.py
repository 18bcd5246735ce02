"""Smoothed finite elements for FEniCSx.

Names load on first use, so that materials, fields and plots work where DOLFINx, PETSc and MPI
are not installed.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
