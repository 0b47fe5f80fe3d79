"""What `scan` knows of particular frameworks."""
