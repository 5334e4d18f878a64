"""NumPy's functions of USM arrays. `dispatch` says who does the work of each call."""
