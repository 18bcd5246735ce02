"""Linear and incremental equilibrium, and the interfaces that users call."""
