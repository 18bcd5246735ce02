"""What contour pictures and curves have in common."""

from pathlib import Path

from ..files import PathLike

INK, FAINT_INK = "#1c1c1c", "#555555"


def check_screenshot(screenshot: PathLike | None) -> None:
    """Refuse a bad name before any work is done."""
    if screenshot is not None and Path(screenshot).suffix.lower() != ".png":
        raise ValueError(f"The screenshot must be a .png file, not {screenshot}.")


def no_display() -> RuntimeError:
    """The refusal to open a window."""
    return RuntimeError('There is no display for a window. Pass screenshot="picture.png".')
