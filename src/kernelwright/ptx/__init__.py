"""Specialise, inspect and run PTX kernels."""
