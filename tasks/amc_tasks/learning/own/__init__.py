"""A user's trained model: reading it, running it as a classifier, and checking what the grid says of it."""
