"""SYCL devices: SPIR-V from llvmlite, built and run through dpctl."""
