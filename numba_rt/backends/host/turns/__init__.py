"""Runs work-items one at a time, in turns: for loops that wait, and for the race checker."""
