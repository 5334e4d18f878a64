"""Runs work-items in turns: where they wait for each other, and for the race checker."""
