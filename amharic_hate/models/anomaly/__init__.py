"""Anomaly detectors, which train on normal posts and few or no hate labels."""
