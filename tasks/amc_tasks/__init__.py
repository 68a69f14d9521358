"""The science: signals, recordings, models, attacks and the two studies."""
