"""The kernel with which a CPU device fills blocks larger than its caches.

The driver's own fills read each line before they write it, and take two to ten times as long.
"""

import base64
import functools

from ....base import disk_cache
from ....base.toolchain import toolchain_stamp
from ..workers import emitter
from .workarounds import workaround

# Each work-item writes FILL_PAGE bytes (csrc/backends/sycl/commands.c) past the caches.
_SOURCE = """
target triple = "spirv64-unknown-unknown"

declare spir_func i64 @_Z13get_global_idj(i32)

define spir_kernel void @fill_pages(ptr addrspace(1) %lines, i64 %low, i64 %high) {
entry:
  %page = call spir_func i64 @_Z13get_global_idj(i32 0)
  %first = shl i64 %page, 6
  %end = add i64 %first, 64
  %half = insertelement <2 x i64> zeroinitializer, i64 %low, i32 0
  %item = insertelement <2 x i64> %half, i64 %high, i32 1
  %line = shufflevector <2 x i64> %item, <2 x i64> %item,
          <8 x i32> <i32 0, i32 1, i32 0, i32 1, i32 0, i32 1, i32 0, i32 1>
  br label %write
write:
  %i = phi i64 [ %first, %entry ], [ %next, %write ]
  %place = getelementptr <8 x i64>, ptr addrspace(1) %lines, i64 %i
  store <8 x i64> %line, ptr addrspace(1) %place, align 64, !nontemporal !{i32 1}
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %end
  br i1 %more, label %write, label %done
done:
  ret void
}
"""


@workaround("large_fills")
@functools.cache
def fill_kernel() -> bytes:
    key = f"{toolchain_stamp()} fill_pages"
    if stored := disk_cache.load(key):
        return base64.b64decode(stored["binary"])
    binary = emitter.emit(_SOURCE)
    disk_cache.store(key, {"binary": base64.b64encode(binary).decode()})
    return binary
