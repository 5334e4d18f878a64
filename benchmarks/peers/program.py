"""What a peer makes of a case."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Program:
    tuning: str
    """What sets it apart from the peer's other versions of the case."""
    run: Callable
    result: Callable
    """Gives the result as a NumPy array."""

    def __call__(self):
        self.run()
