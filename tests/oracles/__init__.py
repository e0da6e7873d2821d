"""Slow, plain NumPy versions of the C algorithms, for the tests to compare against."""
