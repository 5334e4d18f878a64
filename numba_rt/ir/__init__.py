"""A small model of an LLVM function, with the analyses and passes that back ends share.

llvmlite cannot edit a parsed module, so a pass reads one into this model, changes that,
and prints it.
"""
