"""FINAL-P and Moana: alignment as a convex problem, and the levels that make it smaller."""
