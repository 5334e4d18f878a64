"""numba-dpex's exception classes, each of which is the class that we raise for its cause."""

from ..errors import (
    ArgumentError,
    BackendError,
    CompileError,
    DeviceError,
    KernelHasReturnValueError,
    LaunchError,
)

__all__ = [
    "ExecutionQueueInferenceError",
    "IllegalIntEnumLiteralValueError",
    "IllegalRangeValueError",
    "InternalError",
    "InvalidKernelLaunchArgsError",
    "InvalidKernelSpecializationError",
    "KernelHasReturnValueError",
    "MissingSpecializationError",
    "SUAIProtocolError",
    "UncompiledKernelError",
    "UnknownGlobalRangeError",
    "UnmatchedNumberOfRangeDimsError",
    "UnreachableError",
    "UnsupportedBackendError",
    "UnsupportedCompilationModeError",
    "UnsupportedGroupWorkItemSizeError",
    "UnsupportedKernelArgumentError",
    "UnsupportedNumberOfRangeDimsError",
    "UnsupportedParforError",
    "UnsupportedWorkItemSizeError",
]

ExecutionQueueInferenceError = LaunchError
IllegalRangeValueError = LaunchError
SUAIProtocolError = LaunchError
UnknownGlobalRangeError = LaunchError
UnmatchedNumberOfRangeDimsError = LaunchError
UnsupportedGroupWorkItemSizeError = LaunchError
UnsupportedNumberOfRangeDimsError = LaunchError
UnsupportedWorkItemSizeError = LaunchError

IllegalIntEnumLiteralValueError = ArgumentError
InvalidKernelLaunchArgsError = ArgumentError
MissingSpecializationError = ArgumentError
UnsupportedKernelArgumentError = ArgumentError

InvalidKernelSpecializationError = CompileError
UncompiledKernelError = CompileError
UnsupportedCompilationModeError = CompileError
UnsupportedParforError = CompileError

InternalError = BackendError
UnreachableError = BackendError

UnsupportedBackendError = DeviceError
