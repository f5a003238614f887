"""OpenCL C kernels, each beside the module that specialises it for a layer."""
