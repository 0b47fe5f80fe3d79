"""PyTorch's schemas, and what they demand of C++ and fake functions. Torch itself is never imported."""
