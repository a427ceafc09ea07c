"""Plain functions that return the tables which figures and the explorer draw."""
