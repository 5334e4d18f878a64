"""Code for `jit(link=...)`, none of which can be linked here."""

from .error import refusing

LinkableCode = refusing("linking code into a kernel")
PTXSource = refusing("linking PTX")
CUSource = refusing("linking CUDA C")
Cubin = Fatbin = Archive = Object = LTOIR = refusing("linking NVIDIA's object code")
