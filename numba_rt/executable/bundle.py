"""A snapshot as a bundle, and back. docs/bundle-format.md describes the format."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import llvmlite
import numba
import numpy as np
from numpy.lib import format as npy

from .. import __version__
from ..backend_api.compiler import Code
from ..base.dtypes import kind_of
from ..base.json_data import checked, fields, one_of
from ..base.toolchain import toolchain_stamp
from ..frontend import abi
from ..ir.neutral import NeutralModule
from ..ir.parameters import Parameter, describe_dtype, restore_dtype
from ..program.c_interface import ArgType
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.queue import Queue
from ..types.elements import holds_half
from . import manifest
from .comparison import Raised
from .parameters import Reference, Value, Window
from .snapshot import Buffer, Snapshot, nothing
from .steps import (
    Argument,
    Copy,
    Fill,
    Launch,
    Operand,
    Step,
    leading_parameters,
    resolved,
    scalar_bytes,
    suits,
)

# Of the builtins, the fault buffer and the fault codes that a stored module relies on.
_KERNEL_ABI = 2


def write(snapshot: Snapshot, path: str | os.PathLike) -> None:
    with manifest.Writer(path) as files:
        files.commit(_Describer(snapshot, files).describe())


def read(contents: manifest.Manifest, queue: Queue) -> Snapshot:
    with manifest.refusing(contents.folder):
        return _Restorer(contents, queue).restore()


class _Describer:
    def __init__(self, snapshot: Snapshot, files: manifest.Writer) -> None:
        self._snapshot, self._files = snapshot, files
        self._driver = snapshot.queue.device._driver
        launches = (step for step in snapshot.steps if isinstance(step, Launch))
        programs = dict.fromkeys(launch.kernel for launch in launches)
        self._programs: dict[Any, int] = {program: n for n, program in enumerate(programs)}

    def describe(self) -> dict:
        snapshot, driver = self._snapshot, self._driver
        versions = {"numba_rt": __version__, "numba": numba.__version__}
        return {
            "name": snapshot.name,
            "backend": driver.backend.name,
            "device": {
                "name": driver.info.name,
                "description": driver.info.description,
                "fingerprint": driver.compiler.cache_key(),
            },
            "toolchain": versions | {"llvmlite": llvmlite.__version__, "stamp": toolchain_stamp()},
            "kernels": [self._kernel(program) for program in self._programs],
            "buffers": [self._buffer(buffer) for buffer in snapshot.buffers],
            "parameters": {name: self._value(value) for name, value in snapshot.values.items()},
            "fixed_shapes": snapshot.fixed_shapes,
            "steps": [self._step(step) for step in snapshot.steps],
            "raised": snapshot.raised and asdict(snapshot.raised),
            "tolerance": {"rtol": snapshot.rtol, "atol": snapshot.atol},
        }

    def _kernel(self, program: Program) -> dict:
        code, add = program.code_for(self._driver), self._files.add
        stem = "batch" if code.entry else program.name
        table = program.module.table
        return {
            "abi": _KERNEL_ABI,
            "module": replace(program.module, table=None).describe(),
            "table": table and add("table", ".bin", table.contents.data),
            "options": program.options,
            "bitcode": add(program.name, ".bc", program.module.bitcode()),
            "source": (source := program.module.source_bitcode())
            and add(program.name, ".bc", source),
            "code": {
                "binary": add(stem, ".bin", code.binary),
                "llvm": add(stem, ".ll", code.llvm.encode()),
                "entry": code.entry,
                "options": code.options,
            },
        }

    def _buffer(self, buffer: Buffer) -> dict:
        described: dict = {"name": buffer.name}
        if holds_half(buffer.inputs.dtype):  # NumPy's files have no name for bfloat16
            described["dtype"] = describe_dtype(buffer.inputs.dtype)
        for side, values in (("inputs", buffer.inputs), ("outputs", buffer.outputs)):
            np.save(stream := io.BytesIO(), values, allow_pickle=False)
            described[side] = self._files.add(buffer.name, ".npy", stream.getbuffer())
        return described

    def _value(self, value: Any) -> dict:
        if isinstance(value, Reference):
            window = {"window": _described(value.window)} if value.window else {}
            return {"parameter": value.name, "part": value.part, **window}
        if isinstance(value, USMArray):
            if not value.size:
                return {
                    "buffer": None,
                    "window": _described(replace(Window.of(value, 0), offset=0)),
                }
            number, place = self._snapshot.locate(value)
            return {"buffer": number, "window": _described(place)}
        if isinstance(value, np.generic):
            return {
                "dtype": _described_dtype(value.dtype),
                "bytes": value.tobytes().hex(),
                "text": str(value),
            }
        return {"bytes": value.hex()} if isinstance(value, bytes) else {"local_bytes": value}

    def _step(self, step: Step) -> dict:
        if isinstance(step, Copy):
            return {"kind": "copy", "dst": self._value(step.dst), "src": self._value(step.src)}
        if isinstance(step, Fill):
            return {"kind": "fill", "dst": self._value(step.dst), "bytes": step.item.hex()}
        return {
            "kind": "launch",
            "kernel": self._programs[step.kernel],
            "global_size": step.extents,
            "local_size": step.group,
            "arguments": [self._value(argument.value) for argument in step.arguments],
            "generated": step.is_generated,
        }


def _described(window: Window) -> dict:
    place = {"offset": window.offset, "shape": window.shape, "strides": window.strides}
    return place | {"dtype": _described_dtype(window.dtype)}


def _described_dtype(dtype: np.dtype) -> Any:
    is_raw = kind_of(dtype) == "V" and not dtype.names
    return {"itemsize": dtype.itemsize} if is_raw else describe_dtype(dtype)


def _restored_dtype(described: Any) -> np.dtype:
    if isinstance(described, dict) and list(described) == ["itemsize"]:
        return np.dtype("V{}".format(*fields(described, itemsize=int)))
    return restore_dtype(described)


def _integers(values: list, what: str) -> tuple[int, ...]:
    return tuple(checked(value, int, what) for value in values)


def _item(items: Sequence, number: object, what: str) -> Any:
    return items[one_of(checked(number, int, what), range(len(items)), what)]


class _Restorer:
    """Raises ValueError for whatever does not add up."""

    def __init__(self, contents: manifest.Manifest, queue: Queue) -> None:
        self._data, self._files, self._queue = contents.data, contents.files, queue

    def restore(self) -> Snapshot:
        name, kernels, buffers, parameters, steps = fields(
            self._data, name=str, kernels=list, buffers=list, parameters=dict, steps=list
        )
        self._buffers = [self._buffer(buffer) for buffer in buffers]
        self._values = {key: self._parameter(value) for key, value in parameters.items()}
        device_llvm = dict(map(self._kernel, kernels))
        self._programs = list(device_llvm)
        restored = [self._step(step) for step in steps]
        raised, tolerance = fields(self._data, raised=object, tolerance=dict)
        outcome = None if raised is None else Raised(*fields(raised, base=str, text=str))
        bounds = fields(tolerance, rtol=object, atol=object)
        rtol, atol = (None if b is None else checked(b, float, "a tolerance") for b in bounds)
        fixed = checked(self._data.get("fixed_shapes", []), list, "'fixed_shapes'")
        return Snapshot(
            name,
            self._queue,
            self._buffers,
            restored,
            self._values,
            device_llvm,
            outcome,
            rtol,
            atol,
            [one_of(key, self._values, "a parameter's name") for key in fixed],
        )

    def _file(self, name: str) -> bytes:
        if name not in self._files:
            raise ValueError(f"the file name {name!r} is not one of its files")
        return self._files[name]

    def _kernel(self, described: dict) -> tuple[Program, str]:
        description, options, bitcode, code = fields(
            described, module=dict, options=dict, bitcode=str, code=dict
        )
        if one_of(described.get("abi"), range(1, _KERNEL_ABI + 1), "a kernel's abi") > 1:
            fields(description, precondition=list)  # without it, any launch would run
        binary, llvm, entry, build_options = fields(
            code, binary=str, llvm=str, entry=str, options=str
        )
        if (table := described.get("table")) is not None:
            contents = self._file(checked(table, str, "'table'"))
            description = description | {"table": base64.b64encode(contents).decode()}
        if (source := described.get("source")) is not None:
            source = self._file(checked(source, str, "'source'"))
        module = NeutralModule.restore(description, self._file(bitcode), source)
        text = self._file(llvm).decode()
        program = Program(module.name, (), module, cache=True)
        program.options = options

        driver = self._queue.device._driver
        device, toolchain = fields(self._data, device=dict, toolchain=dict)
        made_by = device.get("fingerprint"), toolchain.get("stamp")
        if made_by == (driver.compiler.cache_key(), toolchain_stamp()):  # else it is compiled anew
            stored = Code(self._file(binary), text, build_options)
            program.codes[driver] = replace(stored, entry=entry)
        return program, text

    def _buffer(self, described: dict) -> Buffer:
        name, *files = fields(described, name=str, inputs=str, outputs=str)
        inputs, outputs = map(self._array, files)
        if (inputs.shape, inputs.dtype) != (outputs.shape, outputs.dtype):
            raise ValueError(f"{files[0]} and {files[1]} differ in shape or dtype")
        if "dtype" in described:
            dtype = restore_dtype(described["dtype"])
            if dtype.itemsize != inputs.itemsize:
                raise ValueError(f"{files[0]} holds no {dtype}")
            inputs, outputs = inputs.view(dtype), outputs.view(dtype)
        return Buffer.on(self._queue, name, inputs, outputs)

    def _array(self, name: str) -> np.ndarray:
        stream = io.BytesIO(contents := self._file(name))
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
        values = np.frombuffer(contents, dtype, offset=stream.tell())
        if is_fortran or values.size != np.prod(shape, dtype=object):
            raise ValueError(f"the shape {shape} in {name} is beyond the file, or not in C order")
        return values.reshape(shape)

    def _parameter(self, described: dict) -> Value:
        if "window" in checked(described, dict, "a parameter"):
            return self._view(described)
        dtype, text = fields(described, dtype=str, bytes=str)
        (value,) = np.frombuffer(bytes.fromhex(text), _restored_dtype(dtype))
        return value

    def _window(self, described: dict, within: USMArray | None) -> Window:
        offset, shape, strides, dtype = fields(
            described, offset=int, shape=list, strides=list, dtype=object
        )
        window = Window(
            offset,
            _integers(shape, "an extent"),
            _integers(strides, "a stride"),
            _restored_dtype(dtype),
        )
        if min(window.shape, default=0) < 0:
            raise ValueError(f"an array has the shape {window.shape}")
        if all(window.shape):
            start, end = window.bounds()
            whole = within is not None and within.size and Window.of(within, 0)
            low, high = replace(whole, offset=0).bounds() if whole else (0, 0)
            if start < low or end > high:
                raise ValueError(f"an array of shape {window.shape} reaches beyond its file")
        return window

    def _view(self, described: dict) -> USMArray:
        number, window = fields(described, buffer=object, window=dict)
        if number is None:
            return nothing(self._window(window, None), self._queue)
        array = _item(self._buffers, number, "a buffer's number").array
        return self._window(window, array).over(array)

    def _operand(self, described: dict) -> Operand:
        if "parameter" not in described:
            return self._view(described)
        name, part = fields(described, parameter=str, part=int)
        one_of(name, self._values, "a parameter's name")
        whole = resolved(Reference(name), self._values)
        window = self._window(described["window"], whole) if "window" in described else None
        return Reference(name, window, one_of(part, (0, 1), "a number's part"))

    def _step(self, described: dict) -> Step:
        (kind,) = fields(described, kind=str)
        if one_of(kind, ("launch", "copy", "fill"), "a step's kind") == "copy":
            return Copy(*map(self._operand, fields(described, dst=dict, src=dict)))
        if kind == "fill":
            dst, text = fields(described, dst=dict, bytes=str)
            return Fill(self._operand(dst), bytes.fromhex(text))
        number, extents, group, arguments = fields(
            described, kernel=int, global_size=list, local_size=list, arguments=list
        )
        program = _item(self._programs, number, "a kernel's number")
        module = program.module
        if (len(extents), len(group)) != (module.ndim, module.ndim * module.is_grouped):
            raise ValueError(f"the index space of {program.name} has the wrong rank")
        pairs = zip(leading_parameters(module).values(), arguments, strict=True)
        restored = tuple(self._argument(p, checked(a, dict, "an argument")) for p, a in pairs)
        space = _integers(extents, "an extent"), _integers(group, "an extent")
        is_generated = checked(described.get("generated", False), bool, "'generated'")
        return Launch(program.name, program, *space, restored, is_generated)

    def _argument(self, parameter: Parameter, described: dict) -> Argument:
        code, itemsize = ArgType.of(parameter), parameter.dtype.itemsize
        if code is ArgType.LOCAL:
            return Argument(parameter.name, code, *fields(described, local_bytes=int))
        if parameter.is_array:
            value: Any = self._operand(described)
            array = resolved(value, self._values)
            fits = (array.ndim, array.itemsize) == (parameter.ndim, itemsize)
            fits = fits and suits(array, parameter)
        else:
            is_given = "parameter" not in described
            value = (
                bytes.fromhex(*fields(described, bytes=str))
                if is_given
                else self._operand(described)
            )
            number = None if is_given else self._values[value.name]
            data = scalar_bytes(value, number) if isinstance(number, np.generic) else value
            fits = isinstance(data, bytes) and len(data) == itemsize
        if not fits:
            raise ValueError(f"the argument '{parameter.name}' is no {abi.numba_type(parameter)}")
        return Argument(parameter.name, code, value)
