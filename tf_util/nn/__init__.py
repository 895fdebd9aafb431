"""Tensor maths, layers, initializers, sampling and distributions."""
