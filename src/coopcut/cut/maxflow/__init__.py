"""The two max-flow solvers."""
