"""The attacks on a frame, their budgets and their evaluator, for any study."""
