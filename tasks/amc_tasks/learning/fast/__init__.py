"""The tuned path. Every private PyTorch call is here, and runs only if `probe` has seen it work."""
