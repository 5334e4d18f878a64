"""Launches, copies and fills that are recorded once, and run, timed and saved as a whole."""
