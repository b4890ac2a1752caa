"""The model directory format."""
