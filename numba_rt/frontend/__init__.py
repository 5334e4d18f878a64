"""The numba target that turns a Python kernel into one neutral LLVM module.

Each folder imports only from those before it, and from the shared files beside this one:
`fingerprint` and `python_rules`, `target`, `builtins`, `whole_kernel`.
"""
