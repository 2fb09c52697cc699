"""Comparing the rows of two queries, on any two connections."""
