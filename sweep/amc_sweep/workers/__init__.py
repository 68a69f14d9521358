"""One batch at work, and where it runs."""
