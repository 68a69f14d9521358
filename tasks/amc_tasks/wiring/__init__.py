"""What the studies wire alike."""
