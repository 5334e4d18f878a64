"""Copies between any two places."""
