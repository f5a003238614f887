"""Tensors, operators and the graph that frontends build and passes rewrite."""
