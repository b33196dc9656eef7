"""Show the stages of a long job on standard error."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stages() -> Iterator[Callable[[str], None]]:
    """A callback that names each stage as it starts: on one live line in a terminal, else a line each."""
    import sys

    from tqdm import tqdm

    with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=None) as bar:
        yield (lambda stage: print(stage, file=sys.stderr)) if bar.disable else bar.set_description_str
