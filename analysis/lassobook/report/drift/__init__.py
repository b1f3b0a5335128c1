"""Comparison of results with the accepted baseline."""
