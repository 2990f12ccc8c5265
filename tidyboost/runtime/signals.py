"""Hold signals back while a library could not survive them."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Deliver any Ctrl-C, or other signal that has a Python handler, at the end of the block.

    An exception raised inside a C library's callback is lost, and leaves the library to crash.
    """

    def later(handler: Callable[..., object], number: int, frame: object) -> None:
        arrived.callback(handler, number, frame)

    with ExitStack() as arrived, ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, partial(later, handler))
        yield
