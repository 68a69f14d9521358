"""One submit at work."""
