"""Names that exist only for code that was written for numba-dpex.

`paths` says where each of them appears under `numba_rt`; docs/migrating.md is their reference.
"""
