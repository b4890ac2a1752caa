"""Terminal output: notices, progress and escaping."""
