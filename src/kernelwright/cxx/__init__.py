"""The one reader of C, C++ and CUDA source that cannot be compiled here."""
