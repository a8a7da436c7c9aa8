import signal
import sys
from pathlib import Path

import psutil
import pytest
from projects import wait_for

from physlens.base import workers
from physlens.base.errors import InputError


@pytest.fixture(params=[False, True], ids=["spawned", "forked"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(workers, "may_fork", request.param)
    monkeypatch.setattr(workers, "_count", lambda _: 2)


def test_workers_keep_the_order_and_follow_the_callers_folder(either_way, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        found = workers.in_parallel(Path.absolute, [(Path(name),) for name in "abc"], "test")
        assert found == [folder / name for name in "abc"]


def test_a_killed_worker_is_named(either_way):
    with pytest.raises(InputError, match="A process of the test was killed"):
        workers.in_parallel(signal.raise_signal, [(signal.SIGKILL,)] * 2, "test")


def test_forked_workers_end_with_a_killed_command():
    code = "from physlens.base import workers as w; import time; w.may_fork, w._count = True, len; "
    command = psutil.Popen([sys.executable, "-c", code + "w.overlapped(time.sleep, [(600,)] * 2)"])
    children = wait_for(lambda: found if len(found := command.children()) == 2 else None, 60)
    command.kill()
    command.wait()
    assert wait_for(lambda: not any(map(is_running, children)), 20)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
