"""How many of a group's work-items take part in a group copy."""

from .workarounds import workaround


@workaround("group_copies")
def max_copiers() -> int:
    """One vector of them. The driver runs a group's vectors in turn, so the others would only
    repeat the loops."""
    return 16
