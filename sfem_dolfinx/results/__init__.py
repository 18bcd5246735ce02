"""From a converged state to nodal stress, error estimates, fields and files."""
