"""Progress bars, shown only on a terminal and only once work has gone on for a while."""

from typing import Any


def progress_bar(description: str, total: int | None, unit: str) -> Any:
    """Return a tqdm bar, to use in a `with` block. The unit "B" is shown as kB, MB and so on."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, unit_scale=unit == "B", disable=None, delay=1, leave=False)
