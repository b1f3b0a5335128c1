"""Recorded results and their files."""
