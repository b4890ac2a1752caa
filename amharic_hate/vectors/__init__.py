"""Word vectors: the four trainers, their cache, and vector files."""
