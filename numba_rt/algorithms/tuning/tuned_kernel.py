"""The decorator `autotune`, and the kernels that it makes."""

import functools
import inspect
import json
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NoReturn

from ... import _core
from ...base import disk_cache
from ...errors import ArgumentError, CaptureError, LaunchError
from ...frontend.fingerprint.digests import fingerprint_anywhere
from ...kernel_api import NdRange
from ...kernels.index_spaces import plain_space, subscript_space
from ...kernels.kernel import Kernel
from ...program.launch import BoundLaunch, leaves, queue_of
from ...types.constants import ConstType
from .candidates import GROUP_SIZE, Candidate, candidates_of, check_tunable, shown
from .trials import Attempt, Trials, is_misfit, none_fits


def autotune(
    candidates: Any = None,
    /,
    *,
    key: Any = None,
    ignore: Any = (),
    rtol: float | None = None,
    progress: bool | None = None,
) -> Callable[[Kernel], "TunedKernel"]:
    """A decorator, above `@kernel`, that launches it with the fastest of some settings.

    `candidates` is a dict of lists, or a list of dicts. Its names are "group_size" and those of
    `Const` parameters. They are tried once for each device, for each combination of dtypes, and for
    each value of `key`: some parameters' names, or a function of the arguments. By default that is
    all the arrays' shapes.

    The candidates' results must agree within `rtol`, except in the parameters that `ignore` names.
    `progress` says whether to show a bar; by default long tuning shows one on a terminal.
    """
    listed = candidates_of(candidates)
    return lambda kernel: TunedKernel(kernel, listed, key, ignore, rtol, progress)


class TunedKernel:
    """From `autotune`. `tuned[space](*args)` takes the kernel's arguments but the tuned ones.

    `space` may be a function, which is given a candidate's dict and returns the index space.
    """

    __name__: str
    __qualname__: str

    def __init__(
        self,
        kernel: Kernel,
        candidates: list[Candidate],
        key: Any,
        ignore: Any,
        rtol: float | None,
        progress: bool | None,
    ) -> None:
        if not isinstance(kernel, Kernel):
            raise ArgumentError(f"autotune needs a kernel, not {kernel!r}: write it above @kernel")
        functools.update_wrapper(self, kernel.py_func, updated=())
        self.kernel = kernel
        """The kernel itself, whose launches give all of its parameters."""
        self._parameters = parameters = kernel._specialiser.parameters
        check_tunable(self.__name__, candidates[0], parameters.constants)
        self._tuned = [name for name in candidates[0] if name in parameters.constants]
        others = (p for p in parameters._signature.parameters.values() if p.name not in self._tuned)
        self._signature = inspect.Signature(list(others))
        self._key = key if key is None or callable(key) else self._names("key", key)
        self._ignored = self._names("ignore", ignore)
        self._candidates, self._rtol, self._progress = candidates, rtol, progress
        self._rankings: dict[Hashable, list[int]] = {}

    def _names(self, what: str, given: str | Iterable[str]) -> list[str]:
        names = [given] if isinstance(given, str) else list(given)
        for name in names:
            if name not in self._signature.parameters:
                raise ArgumentError(
                    f"{self.__name__}: autotune's {what} names {name!r}, but a launch gives "
                    f"({', '.join(self._signature.parameters)})"
                )
        return names

    def __getitem__(self, space: Any) -> Callable[..., None]:
        return functools.partial(self._launch, space)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        self.kernel()

    def __repr__(self) -> str:
        return f"<TunedKernel {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__qualname__

    def choice(self, space: Any, /, *args: Any, **kwargs: Any) -> Candidate:
        """The candidate that this launch would run with. No array changes."""
        return dict(self._choose(space, self._arguments(args, kwargs))[0])

    # Launching

    def _launch(self, space: Any, /, *args: Any, **kwargs: Any) -> None:
        arguments = self._arguments(args, kwargs)
        candidate, plain = self._choose(space, arguments)
        _core.call_kernel(self.kernel, plain, **self._with_constants(arguments, candidate))

    def _arguments(self, args: tuple, kwargs: dict) -> dict[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            chosen = f", since autotune sets {', '.join(self._tuned)}" * bool(self._tuned)
            raise ArgumentError(
                f"{self.__name__} takes ({', '.join(self._signature.parameters)}){chosen}: {error}"
            ) from None
        bound.apply_defaults()
        return bound.arguments

    def _with_constants(self, arguments: dict[str, Any], candidate: Candidate) -> dict[str, Any]:
        return arguments | {name: candidate[name] for name in self._tuned}

    def _space(self, space: Any, candidate: Candidate) -> Any:
        """Raises LaunchError if the candidate's group does not divide it."""
        if callable(space):
            plain = plain_space(self.__name__, space(dict(candidate)))
        else:
            plain = subscript_space(self.__name__, space)
        if GROUP_SIZE not in candidate or (callable(space) and isinstance(plain, NdRange)):
            return plain
        if isinstance(plain, NdRange):
            raise ArgumentError(
                f"{self.__name__}: autotune sets the group's size, so give only the global size, "
                "as an integer or a Range"
            )
        return NdRange(plain, candidate[GROUP_SIZE])

    # Choosing

    def _choose(self, space: Any, arguments: dict[str, Any]) -> tuple[Candidate, Any]:
        """With its index space. Launches of one key may differ in the groups that divide them."""
        situation = self._situation(arguments)
        if found := self._first_to_divide(self._rankings.get(situation, []), space):
            return found
        attempt = self._attempt(space, arguments)
        first, launch = self._first_to_bind(attempt)
        if launch.program.module.print_formats or _core.count_race_checks(0):
            return first, self._space(space, first)  # trials would be seen, or say nothing of speed
        stored_as = self._stored_as(launch, situation)
        ranking = (disk_cache.load(stored_as) if stored_as else None) or []
        if not self._first_to_divide(ranking, space):
            if _core.active_capture():
                raise CaptureError(
                    f"{self.__name__} cannot be tuned during a capture: call its method choice "
                    "with the same arguments first"
                )
            ranking += Trials(attempt, self._candidates).ranking(self._progress)
            if stored_as:
                disk_cache.store(stored_as, ranking)
        self._rankings[situation] = ranking
        found = self._first_to_divide(ranking, space)
        assert found
        return found

    def _situation(self, arguments: dict[str, Any]) -> tuple:
        """The device, the types and constants, and the key's value."""
        plain = {name: self._parameters.plain(name, value) for name, value in arguments.items()}
        values = [value for pair in plain.items() for _, value in leaves(*pair)]
        kinds = tuple(
            value if isinstance(value, ConstType) else getattr(value, "dtype", type(value))
            for value in values
        )
        key: Any
        if self._key is None:
            key = tuple(getattr(value, "shape", None) for value in values)
        elif callable(self._key):
            key = self._key(*arguments.values())
        else:
            named = (value for name in self._key for _, value in leaves(name, plain[name]))
            key = tuple(getattr(value, "shape", None) or value for value in named)
        return queue_of(values).device, kinds, repr(key)

    def _first_to_divide(self, ranking: list[int], space: Any) -> tuple[Candidate, Any] | None:
        for candidate in map(self._candidates.__getitem__, ranking):
            try:
                return candidate, self._space(space, candidate)
            except LaunchError as error:
                if not is_misfit(error):
                    raise
        return None

    def _attempt(self, space: Any, arguments: dict[str, Any]) -> Attempt:
        def bind(candidate: Candidate) -> BoundLaunch:
            given = self._with_constants(arguments, candidate)
            return self.kernel._specialiser.bind(self._space(space, candidate), (), given)

        def run(candidate: Candidate) -> None:
            given = self._with_constants(arguments, candidate)
            _core.call_kernel(self.kernel, self._space(space, candidate), **given)

        return Attempt(self.__name__, bind, run, self._ignored, self._rtol)

    def _first_to_bind(self, attempt: Attempt) -> tuple[Candidate, BoundLaunch]:
        reasons = {}
        for candidate in self._candidates:
            try:
                return candidate, attempt.bind(candidate)
            except Exception as error:
                if not is_misfit(error):
                    raise
                reasons[shown(candidate)] = error
        raise none_fits(self.__name__, reasons)

    def _stored_as(self, launch: BoundLaunch, situation: tuple) -> str | None:
        """The key in the disk cache; None for a kernel that is not kept there."""
        specialiser, (device, _, key) = self.kernel._specialiser, situation
        tried = tuple(
            (*(self._parameters.plain(name, each[name]) for name in self._tuned), repr(group))
            for each in self._candidates
            for group in [each.get(GROUP_SIZE)]
        )
        parts: Any = *specialiser.parts(), launch.program.signature, tried
        found = fingerprint_anywhere(*parts) if specialiser.cache else None
        driver = device._driver
        machine = driver.compiler.cache_key(), device.description, driver.info.compute_units
        checks = self._ignored, repr(self._rtol)
        return found and json.dumps(["autotune", found[0], *machine, key, *checks])
