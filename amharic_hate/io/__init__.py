"""Paths, text decoding, JSON Lines, atomic writes and output checks."""
