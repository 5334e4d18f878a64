"""Turns the function of one work-item into that of a gang, one in each vector lane."""
