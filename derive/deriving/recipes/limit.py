"""A limit on processor time, because SymPy may never return. Wall time would make answers depend on load."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS = 7.0  # with start-up, an answer comes within ten
_POLL = 0.1


class OutOfTime(ValueError):
    pass


@contextmanager
def time_limit(seconds: float, what: str) -> Iterator[None]:
    """Raise `OutOfTime` if the body outlasts the limit. Unlike a signal, this works in any thread and on Windows.

    One long call into compiled code, such as factoring a huge polynomial, is not cut short: bound its input first.
    """
    finished, lock = threading.Event(), threading.Lock()
    thread = ctypes.c_ulong(threading.get_ident())
    end = time.process_time() + seconds

    class Interrupt(BaseException):
        """Not an `Exception`, which SymPy might swallow. The class is new on each call, so that limits can nest."""

    def watch() -> None:
        while not finished.wait(_POLL):  # again and again, in case a bare `except` caught it
            with lock:
                if not finished.is_set() and time.process_time() > end:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Interrupt))

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            yield
        finally:
            with lock:
                finished.set()
    except Interrupt:
        finished.set()
        raise OutOfTime(f"gave up on {what} after {seconds:g} seconds of work") from None
