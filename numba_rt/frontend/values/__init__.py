"""The user's classes and constants, reduced to tuples and calls before types are inferred.

An object is a named tuple of its fields. `resolving` has the passes, and `class_typing` types a
function while they work on it. They serve device code and a dpjit function's host code alike.
"""
