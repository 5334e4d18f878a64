"""The host CPU: work-items as vector lanes of native code, with no driver."""
