"""Meta-estimators: models that contain other models."""
