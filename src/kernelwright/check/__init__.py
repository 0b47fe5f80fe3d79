"""Rules that need the models of two tools."""
