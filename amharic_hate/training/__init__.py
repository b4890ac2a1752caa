"""The implementation of the train, evaluate and embed commands."""
