"""`autotune`: finds the fastest group size and constants of a kernel by trying them."""
