"""A small typed model of LLVM IR, with the analyses and passes that back ends share.

llvmlite cannot edit a parsed module, so a pass reads one into this model, changes that,
and prints it: see `parser.parse_module`, `pipeline.run_passes` and `printer.print_module`.
"""
