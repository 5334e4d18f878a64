"""numba-dpex's settings, which `compat.settings` resolves. Ours are in `base.settings`."""
