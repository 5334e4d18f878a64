"""The numba types of numba_rt's objects, and their data models."""
