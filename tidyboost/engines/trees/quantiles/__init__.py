"""Quantile regression forests. In a folder of their own, their kernels are cached apart."""
