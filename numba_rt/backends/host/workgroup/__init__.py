"""Runs a work-group on one thread, in phases that end at its barriers."""
