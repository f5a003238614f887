"""The compute functions on OpenCL devices."""
