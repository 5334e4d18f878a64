"""Arrays, queues and events that are shared with dpctl and dpnp."""
