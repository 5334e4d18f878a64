"""Lowers a neutral module to what LLVM's SPIR-V back end compiles correctly."""
