"""Today's spelling for the names that numba-dpex had dropped by its release 0.23."""

_ITEM = "give the kernel a first parameter `item`, and write"
_GROUPED = "launch with an NdRange, give the kernel a first parameter `item`, and write"
_SCOPE = "leave it out: group_barrier(item.get_group()) orders local and global memory"
_TODAY = {
    "get_global_id": f"{_ITEM} item.get_id(d), or with an NdRange item.get_global_id(d)",
    "get_global_size": f"{_ITEM} item.get_range(d), or with an NdRange item.get_global_range(d)",
    "get_work_dim": f"{_ITEM} item.dimensions",
    "get_local_id": f"{_GROUPED} item.get_local_id(d)",
    "get_local_size": f"{_GROUPED} item.get_local_range(d)",
    "get_group_id": f"{_GROUPED} item.get_group().get_group_id(d)",
    "get_num_groups": f"{_GROUPED} item.get_group().get_group_range(d)",
    "barrier": f"{_GROUPED} numba_rt.group_barrier(item.get_group())",
    "sub_group_barrier": f"{_GROUPED} numba_rt.group_barrier(item.get_sub_group())",
    "mem_fence": "write numba_rt.atomic_fence(MemoryOrder.ACQ_REL, MemoryScope.DEVICE)",
    **dict.fromkeys(("LOCAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE"), _SCOPE),
    **dict.fromkeys(("GLOBAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"), _SCOPE),
    "local": "for local.array(shape, dtype), launch with an NdRange, and pass the kernel a "
    "numba_rt.LocalAccessor(shape, dtype)",
    "private": "for private.array(shape, dtype), write numba_rt.PrivateArray(shape, dtype)",
    "atomic": "for atomic.add(a, i, v), write numba_rt.AtomicRef(a, i).fetch_add(v), and for "
    "atomic.sub, fetch_sub",
    "func": "write @numba_rt.device_func",
    "DEFAULT_LOCAL_SIZE": "launch with kernel[numba_rt.Range(n)](...), which has no local size",
    "experimental": "take its names from numba_rt itself",
    "offload_to_sycl_device": "a kernel runs where its arrays live, so make them with "
    "numba_rt.to_device(array, device=...)",
}

IS_OLDER = "is from numba-dpex's older API"


def older_name_advice(name: str) -> str | None:
    """None unless it is such a name."""
    return f"'{name}' {IS_OLDER}: {_TODAY[name]}" if name in _TODAY else None
