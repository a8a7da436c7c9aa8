"""Decoding in other processes, so that it overlaps encoding and a crash or a hang costs one video."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
from pebble import ProcessExpired, ProcessPool, concurrent

from physlens.video.limits import DECODE_TIMEOUT_SECONDS, BadVideo
from physlens.video.source import Source

# Forked workers share the loaded libraries, and a caller's script needs no `__main__` guard.
FORK = multiprocessing.get_context("fork")


def load_in_workers[Loaded](
    load: Callable[..., Loaded],
    requests: Iterable[dict[str, Any]],
    workers: int,
    ahead: int,
    timeout: float = DECODE_TIMEOUT_SECONDS,
    prepare: Callable[[], None] | None = None,
) -> Iterator[Loaded | BadVideo]:
    """`load(**request)` for each request in order, with at most `ahead` clips waiting."""
    if multiprocessing.current_process().daemon:  # such as a DataLoader's worker, which may start no others
        yield from (_outcome(partial(load, **request), timeout) for request in requests)
        return
    # PyAV keeps a converter for each thread. If this one's has threads of its own, a worker that replaces a
    # crashed one would wait for them for ever as it is forked.
    av.VideoFrame(16, 16).reformat(format="rgb24", threads=1)
    pool = ProcessPool(workers, initializer=prepare, context=FORK)

    def start(request: dict[str, Any]) -> Future[Loaded]:
        return pool.schedule(load, kwargs=request, timeout=timeout)

    try:
        started = ((request, start(request)) for request in requests)
        waiting = deque(islice(started, ahead))
        while waiting:
            request, future = waiting.popleft()
            # A file system that stalls or fails, or a killed worker, may be no fault of the video's.
            if future.exception():
                future = start(request)
            outcome = _outcome(future.result, timeout)
            waiting.extend(islice(started, 1))
            yield outcome
    finally:
        pool.stop()
        pool.join()


def load_apart[Loaded](load: Callable[[Path], Loaded], path: Path, timeout: float) -> Loaded:
    """One try in one process, which starts and ends sooner than a pool."""
    # pebble's signature says mp_context, which it ignores.
    apart = concurrent.process(timeout=timeout, context=FORK)  # type: ignore[call-overload]
    outcome = _outcome(apart(load)(path).result, timeout)
    if isinstance(outcome, BadVideo):
        raise outcome
    return outcome


@contextmanager
def streamed(
    read: Callable[..., Iterator[Any]],
    path: Path | Source,
    *options: Any,
    timeout: float = DECODE_TIMEOUT_SECONDS,
) -> Iterator[Iterator[Any]]:
    """What `read(path, *options)` yields. A file is read in another process, which waits for this one."""
    if isinstance(path, Source) or multiprocessing.current_process().daemon:
        yield read(path, *options)
        return
    ours, theirs = FORK.Pipe(duplex=False)

    def send() -> None:
        ours.close()  # so that it ends if the reader is killed
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # its threads do not survive a fork
        with suppress(BrokenPipeError):
            try:
                for item in read(path, *options):
                    theirs.send(item)
                theirs.send(None)
            except Exception as fault:
                theirs.send(fault)

    def receive() -> Any:
        if not ours.poll(timeout):
            raise TimeoutError
        try:
            return ours.recv()
        except (EOFError, OSError):
            worker.join()
            raise ProcessExpired("", worker.exitcode) from None

    def items() -> Iterator[Any]:
        while (item := _outcome(receive, timeout)) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    with ours:
        with theirs:
            (worker := FORK.Process(target=send, daemon=True)).start()
        try:
            yield items()
        finally:
            worker.kill()
            worker.join()


def _outcome[Loaded](result: Callable[[], Loaded], timeout: float) -> Loaded | BadVideo:
    try:
        return result()
    except BadVideo as fault:
        return fault
    except TimeoutError:
        return BadVideo(f"the decoder gave no answer in {timeout:g} s")
    except ProcessExpired as crash:
        return BadVideo(f"the decoder crashed with status {crash.exitcode}")
