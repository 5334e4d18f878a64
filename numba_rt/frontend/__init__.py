"""The numba target that turns a Python kernel into one neutral LLVM module."""
