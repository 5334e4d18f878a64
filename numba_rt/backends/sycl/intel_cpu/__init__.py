"""Workarounds for Intel's OpenCL driver for CPUs. `workarounds.py` lists them all."""
