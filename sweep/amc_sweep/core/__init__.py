"""What all steps share: the nodes of a plan, code's fingerprints, and errors."""
