"""The behaviour layout from runs alone: a panel for each branch, with what matters there as its axes."""
