"""Reading JSON data that may be malformed. Every refusal is a ValueError."""

import reprlib
from typing import Any


def checked(value: Any, expected: type, what: str) -> Any:
    if type(value) is not expected:
        raise ValueError(f"{what} must be of type {expected.__name__}, not {reprlib.repr(value)}")
    return value


def fields(description: Any, **expected: type) -> list:
    """The values of some keys, in the order given. `object` admits any value."""
    checked(description, dict, f"what holds {next(iter(expected))!r}")
    if missing := [key for key in expected if key not in description]:
        raise ValueError(f"{missing[0]!r} is missing")
    return [
        description[key] if type_ is object else checked(description[key], type_, repr(key))
        for key, type_ in expected.items()
    ]


def numbered(description: dict) -> dict[int, Any]:
    """JSON's keys are strings."""
    if wrong := [key for key in description if not (isinstance(key, str) and key.isdecimal())]:
        raise ValueError(f"{reprlib.repr(wrong[0])} is not a number")
    return {int(key): value for key, value in description.items()}


def one_of(value: Any, choices: Any, what: str) -> Any:
    if value not in choices:
        raise ValueError(f"{what} cannot be {reprlib.repr(value)}")
    return value
