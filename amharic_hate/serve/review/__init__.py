"""The state and the routes behind the review page."""
