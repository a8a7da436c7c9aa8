"""What only a command or a job may do to its process. Until `take_over`, the process is a caller's."""

import ctypes
import logging
import platform
import signal
import sys
import threading
from functools import cache
from typing import Self

from physlens.base import workers

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # of glibc's mallopt
is_ours = False


def take_over() -> None:
    """From here on, physlens shows messages and progress, tunes the allocator, forks, and holds signals."""
    global is_ours
    is_ours, workers.may_fork = True, sys.platform == "linux"
    logger = logging.getLogger("physlens")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [logging.StreamHandler()], False


@cache
def reuse_freed_memory() -> None:
    """glibc hands each freed tensor back to the kernel, which must then map and zero the next one anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**30)


class Stopping:
    """Holds SIGTERM, which SLURM sends before it ends or requeues a job, until the work is safe."""

    asked = False
    signals: tuple[signal.Signals, ...] = (signal.SIGTERM,)

    def __enter__(self) -> Self:
        held = self.signals if is_ours and threading.current_thread() is threading.main_thread() else ()
        self._previous = {number: signal.signal(number, self._ask) for number in held}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def exit_if_asked(self) -> None:
        if self.asked:
            sys.exit("Stopped by a signal. The next run carries on from here.")

    def _ask(self, *_: object) -> None:
        self.asked = True
