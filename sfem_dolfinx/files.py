"""Rules that hold for every file we read or write."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

type PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    """The path, if it is a file."""
    file = Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}.")
    return file


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only once it is wholly written."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def check_format(path: PathLike, header: Mapping[str, Any], name: str, version: int) -> None:
    """Refuse a header of another format than `name`, or of a later version than `version`."""
    if header.get("format") != name:
        raise ValueError(f"{path} is not a {name} file.")
    if header["version"] > version:
        raise ValueError(
            f"{path} has version {header['version']} of the {name} format, and this release reads"
            f" up to version {version}. Upgrade sfem-dolfinx."
        )
