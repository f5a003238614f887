"""Loading, planning and running models."""
