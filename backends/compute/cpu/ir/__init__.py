"""A thin vector layer over llvmlite's IR builder."""
