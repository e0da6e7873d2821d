"""The experiments of the two papers. benchmarks/papers.py runs them."""
