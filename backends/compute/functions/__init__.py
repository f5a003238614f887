"""The compute functions: parameters, validation and meaning. Kernels for them are in `cpu` and `gpu`."""
