"""What belongs to one library, as data."""
