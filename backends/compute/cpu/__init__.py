"""Generated SIMD kernels for the compute functions."""
