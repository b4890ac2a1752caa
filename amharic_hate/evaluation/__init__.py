"""Cross-validation, metrics and significance tests."""
