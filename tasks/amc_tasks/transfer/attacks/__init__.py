"""The ways to perturb a test frame. `catalogue` names them."""
