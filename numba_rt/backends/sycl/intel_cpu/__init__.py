"""Workarounds for Intel's OpenCL driver for CPUs."""
