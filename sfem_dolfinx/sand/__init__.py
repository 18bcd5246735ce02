"""Laws for sand: hypoplasticity, a learned correction to it, element tests and a UMAT."""
