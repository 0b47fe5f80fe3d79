"""What the ops tool knows of Paddle and PyTorch."""
