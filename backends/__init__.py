"""The backends that run layers, and the compute library under the accelerated ones."""
