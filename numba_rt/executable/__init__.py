"""Launches, copies and fills that are captured once, and run, timed and saved as a whole."""
