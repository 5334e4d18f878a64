"""Which work-items of a launch reach the same element of an array.

It works on a kernel whose indices are still builtins, and so on the accesses that the user wrote.
`ownership` shows that two accesses never meet, and `conflicts` that two surely do.
"""
