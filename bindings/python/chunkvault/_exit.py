"""A worker of `multiprocessing` may end by `os._exit`, which skips the hook that closes open stores."""

import os
import sys
import threading
from collections.abc import Callable

_watched_process = 0


def watch_worker(close_all: Callable[[], None]) -> None:
    global _watched_process
    if "multiprocessing" not in sys.modules or _watched_process == os.getpid():
        return
    from multiprocessing import parent_process, util

    if parent_process() is not None:
        _watched_process = os.getpid()
        util.Finalize(None, _close_after_threads, (close_all,), exitpriority=-100)


def _close_after_threads(close_all: Callable[[], None]) -> None:
    """The worker waits for its other threads only after this, and they may still write."""

    def others() -> list[threading.Thread]:
        own = (threading.main_thread(), threading.current_thread())
        return [thread for thread in threading.enumerate() if not thread.daemon and thread not in own]

    def close_last() -> None:
        while running := others():
            running[0].join()
        close_all()

    if others():
        threading.Thread(target=close_last, daemon=False).start()
    else:
        close_all()
