"""Shape rules, rounding and NumPy kernels: the arithmetic that every backend must reproduce.

This package imports nothing else of ours. It raises ValueError for arguments that make no sense and
NotImplementedError for combinations that it lacks; callers add the name of the layer.
"""
