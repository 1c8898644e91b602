"""Finds the numbers, sums, dates and clauses in a text."""
