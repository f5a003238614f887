"""Rewrites of a graph. None changes an integer result."""
