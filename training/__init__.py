"""Trains the networks of the default method. docs/training.md describes it.

Only networks.py imports PyTorch at once. The other modules do so lazily, so that their examples
and probes work without it.
"""
