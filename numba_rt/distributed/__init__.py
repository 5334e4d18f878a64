"""Programs over several devices and MPI ranks."""
