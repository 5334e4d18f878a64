"""The files that numba-dpex's settings ask for. They go to the current folder.

A name holds a digest of the contents, so that each version of a kernel has files of its own.
"""

import hashlib
import re
import warnings
from pathlib import Path

from .. import config
from ..backend_api.compiler import Code
from ..ir.neutral import NeutralModule

_MAX_STEM = 100


def dump_code(module: NeutralModule, code: Code) -> None:
    """Writes what DUMP_KERNEL_LLVM and SAVE_IR_FILES ask for, if anything."""
    if config.SAVE_IR_FILES:
        files: dict[str, str | bytes] = {
            "numba_ir.txt": module.annotated_source,
            "neutral_llvm.ll": module.unoptimised,
            "optimised_llvm.ll": module.optimised,
            "device_llvm.ll": code.llvm,
            "bin": code.binary,
        }
        dump(module.name, files)
    elif config.DUMP_KERNEL_LLVM:
        dump(module.name, {"device_llvm.ll": code.llvm})


def dump(kernel_name: str, files: dict[str, str | bytes]) -> None:
    """Writes each text that is not empty to KERNEL-DIGEST.SUFFIX, where its key is the suffix.

    A failure is only a warning, since the kernel can still run.
    """
    contents = {key: v.encode() if isinstance(v, str) else v for key, v in files.items() if v}
    digest = hashlib.sha256(b"".join(contents.values())).hexdigest()[:12]
    stem = re.sub(r"[^A-Za-z0-9_]", "_", kernel_name)[:_MAX_STEM]
    try:
        for suffix, data in contents.items():
            Path(f"{stem}-{digest}.{suffix}").write_bytes(data)
    except OSError as error:
        warnings.warn(f"cannot dump {kernel_name}: {error}", RuntimeWarning, stacklevel=1)
