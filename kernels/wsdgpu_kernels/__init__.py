"""Numba kernels, each written once for the CPU and the GPU: arrays in, arrays out."""
