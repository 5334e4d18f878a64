"""Gives a kernel its entry point, inlines all that it calls, and checks the result."""
