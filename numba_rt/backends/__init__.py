"""The back ends that come with numba_rt. Each implements `backend_api.Backend`."""
