"""A quicker start for the command and for its workers."""

import gc
import threading

STARTING_SECONDS = 2


def pause_garbage_collection() -> None:
    """Collect nothing for a while. A process starts with imports, which leave no garbage."""
    gc.disable()
    timer = threading.Timer(STARTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
