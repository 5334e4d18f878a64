"""Pickles that carry the present globals of compiled helpers too.

numba pickles a dispatcher with an identity. A process that has met it once ignores its later
states, so a pool's worker would keep a helper's old globals.
"""

import io
from typing import Any

from numba import cloudpickle
from numba.core.dispatcher import Dispatcher

from .dispatchers import declared_signatures


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Dispatcher):
            return super().reducer_override(value)
        made_of = type(value), value.py_func, value.locals, value.targetoptions
        signatures = [] if value._can_compile else declared_signatures(value)
        # These are compiled last, once the function has its globals.
        return _dispatcher, made_of, signatures or None, None, None, _restrict


def _dispatcher(class_: Any, *made_of: object) -> Any:
    return class_(*made_of)


def _restrict(dispatcher: Any, signatures: list) -> None:
    for signature in signatures:
        dispatcher.compile(signature)
    dispatcher.disable_compile()


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
