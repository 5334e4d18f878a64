"""`reduce`, `scan`, `sort`, `select` and `run_lengths`.

Each call finds a *plan* for its dtypes and its function, and runs it: see `plans`. A plan cuts the
array into *tiles*. On a CPU one work-item takes a long tile, and on a GPU a work-group takes a
short one. No work-item ever waits for another tile; a new launch does that.
"""
