"""Execution of notebooks: scheduling, kernels, dependency tracking and the cache."""
