"""The computations that notebooks run, and the verdicts by which pages select sentences."""
