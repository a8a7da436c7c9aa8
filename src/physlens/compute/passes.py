"""How much a GPU is given at once: less, each time that it runs out of memory."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import torch

from physlens.base.errors import InputError

log = logging.getLogger(__name__)


class Passes:
    """`size` of `unit`, such as 32 clips, go into one pass."""

    def __init__(self, size: int, unit: str) -> None:
        self.size, self.unit = max(1, size), unit

    def over[Item, Made](self, items: Sequence[Item], work: Callable[[Sequence[Item]], Made]) -> list[Made]:
        """What `work` makes of each pass, in order."""
        made = []
        while len(items):
            made.append(self.fitting(len(items), lambda size, left=items: work(left[:size])))  # type: ignore[misc]
            items = items[self.size :]
        return made

    def fitting[Made](
        self, count: int, work: Callable[[int], Made], make_room: Callable[[], bool] = lambda: False
    ) -> Made:
        """`work(size)` on `count` items, from its start again until it fits.

        `make_room` is tried before the pass is halved, and says whether it has freed anything.
        """
        while True:
            with suppress(torch.OutOfMemoryError):
                return work(self.size)
            gc.collect()  # the failed pass's tensors
            if make_room():
                continue
            if min(self.size, count) == 1:
                raise _too_small(f"a pass of one {self.unit}")
            self.size = min(self.size, count) // 2
            log.info(f"The GPU is out of memory. Going on in passes of {self.size}, counted in {self.unit}s.")


@contextmanager
def holding(what: str) -> Iterator[None]:
    """Around what no smaller pass makes smaller."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise _too_small(what) from None


def _too_small(what: str) -> InputError:
    gigabytes = torch.cuda.mem_get_info()[1] / 2**30
    return InputError(
        f"The {torch.cuda.get_device_name()} ({gigabytes:.0f} GB) has no room for {what}. "
        "Ask for a larger card, or one that no other program uses."
    )
