"""Drives the passes over one entry, and writes the result back into its module."""
