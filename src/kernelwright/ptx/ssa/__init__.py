"""The form that kernels are optimised in: single assignment, with integers held as linear sums."""
