"""Numba kernels of the generalized LASSO solvers."""
