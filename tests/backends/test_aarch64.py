"""Host kernels compile for aarch64. `.ci/check-aarch64` runs them."""

import os
from pathlib import Path

import pytest


@pytest.mark.slow
def test_kernels_compile_for_aarch64(python):
    """LLVM is told that this is such a machine, once numba has set up its own compiler."""
    search_path = filter(
        None, [str(Path(__file__).parents[1] / "fuzz"), os.environ.get("PYTHONPATH")]
    )
    python(
        """
        import math, platform
        import llvmlite.binding as llvm, numpy as np, numba_rt as rt
        from random_kernels import Trial, define

        @rt.kernel
        def k(item, tile, x, total):
            group, me, i = item.get_group(), item.get_local_id(0), item.get_global_id(0)
            tile[me] = math.exp(x[i]) * x[i] + 1
            rt.group_barrier(group)
            while tile[me] > 2 and x[i] != 0:
                x[i] = tile[me] = math.floor(tile[me] / 3)
            rt.AtomicRef(total, 0).fetch_add(rt.reduce_over_group(group, x[i], rt.plus))

        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        llvm.get_process_triple = lambda: "aarch64-unknown-linux-gnu"
        llvm.get_host_cpu_name = lambda: "neoverse-n1"
        llvm.get_host_cpu_features = lambda: llvm.targets.FeatureMap(neon=True)
        platform.machine = lambda: "aarch64"

        arrays = np.ones(64, "f4"), np.zeros(1, "f4")
        compiled = k.compile_for(rt.NdRange(64, 32), rt.LocalAccessor(32, "f4"), *arrays)
        assert compiled.binary[18:20] == (183).to_bytes(2, "little")  # ELF's EM_AARCH64
        assert ".4s" in compiled.stages["assembly"]
        halves = np.ones(64, "f2"), arrays[1]
        assert k.compile_for(rt.NdRange(64, 32), rt.LocalAccessor(32, "f2"), *halves).binary
        for trial in map(Trial, range(2)):
            generated = rt.kernel(define(trial.source, rt.device_func))
            binary = generated.compile_for(trial.space, *trial.arguments(trial.arrays)).binary
            assert binary[:20] == compiled.binary[:20]
        """,
        PYTHONPATH=os.pathsep.join(search_path),
    )
