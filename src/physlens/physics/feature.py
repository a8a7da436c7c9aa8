from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Feature[View]:
    """docs/features.md defines each. `measure` is given only the frames that its layer may see."""

    name: str
    measure: Callable[[View], Any]
    core: bool = False
