"""What the names of each array library mean, in core operations."""
