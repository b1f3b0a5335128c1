"""Numba kernels of the proximal operators."""
