"""The paths of numba-dpex's modules that can be imported. `compat.paths` says what is in them."""

OLD_MODULES = (
    ".core.exceptions",
    ".core.runtime.context",
    ".core.targets.dpjit_target",
    ".core.types.kernel_api.index_space_ids",
    ".core.types.kernel_api.local_accessor",
    ".kernel_api.flag_enum",
    ".kernel_api_impl.spirv.target",
)


def is_old_path(path: str) -> bool:
    """Whether a path after "numba_rt" is that of an old module, or of a package above one."""
    return any(f"{known}.".startswith(f"{path}.") for known in OLD_MODULES)
