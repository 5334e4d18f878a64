"""What programs import from numba's simulator when they take it to be on."""
