"""One progress bar for all long work."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from .parallel import is_root

_QUIET_SECONDS = 1.0


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yield `update(fraction done, note)`, drawn on rank 0's terminal once work proves long."""
    started = time.monotonic()
    bar = None

    def update(fraction: float, note: str) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - started < _QUIET_SECONDS or fraction >= 1 or not is_root():
                return
            from rich import progress as columns
            from rich.console import Console

            bar = stack.enter_context(
                columns.Progress(
                    columns.TextColumn(title, markup=False),
                    columns.BarColumn(),
                    columns.TimeElapsedColumn(),
                    columns.TextColumn("{task.description}", markup=False),
                    console=Console(stderr=True),
                )
            )
            bar.add_task(note, total=1.0)
        bar.update(bar.task_ids[0], completed=fraction, description=note)

    with ExitStack() as stack:
        yield update
