"""`@dpjit`: prange loops and array expressions as kernels.

Both are cut out of numba's IR and replaced by calls of a `Task`, whose kernel goes through the one
kernel compiler and is launched through RTContext. `pipeline` has the order of the steps.

The `loop_` files are for loops, the `expression_` files for expressions, and the rest for both.
"""
