"""Passes over numba's IR that give Python's and NumPy's answer where numba gives another.

They serve device code and the host code of a dpjit function alike.
"""
