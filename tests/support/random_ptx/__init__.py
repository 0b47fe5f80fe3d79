"""Random kernels and launches, and the check that specialising them changes no result."""
