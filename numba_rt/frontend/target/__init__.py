"""The numba target that types and lowers one function of device code."""
