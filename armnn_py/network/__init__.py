"""Building a graph in Python, with no model file."""
