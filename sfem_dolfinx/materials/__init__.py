"""Constitutive laws, shared by the solver and the networks."""
