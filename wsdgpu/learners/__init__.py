"""Word experts and the solvers that fit them, a batch at a time."""
