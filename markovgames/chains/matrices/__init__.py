"""From matrices in memory to a chain."""
