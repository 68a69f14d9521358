"""What happens to a burst on its way. `catalogue` names the channels."""
