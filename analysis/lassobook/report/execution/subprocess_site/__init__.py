"""The start-up module of the Python subprocesses that a notebook starts."""
