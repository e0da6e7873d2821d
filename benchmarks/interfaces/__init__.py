"""Every feature, as each interface offers it. `features.py` times them."""
