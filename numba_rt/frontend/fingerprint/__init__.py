"""What a function's code depends on, and whether any of it has changed."""
