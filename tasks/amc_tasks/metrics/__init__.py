"""What is measured. `catalogue` names the metrics that a grid can add."""
