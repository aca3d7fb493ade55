"""The results of a reproduction: tables with the paper's figures beside ours, notes and plots."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wsdgpu.core.errors import import_extra
from wsdgpu.formats.writers.outputs import Kind, Output, json_report

PLOT = Kind("is not a plot", lambda file: b"Software\0Matplotlib" in file.read(1024))


class Beside(NamedTuple):
    """A table's cell. Either figure may be missing."""

    ours: float | None
    paper: float | None


class Report:
    """Collects NAME.md and NAME.json in a folder, and writes plots beside them."""

    def __init__(self, folder: Path | str, name: str, *, inputs: Sequence[Any] = (), overwrite: bool = False) -> None:
        """Raises WsdError now, and not after the experiments, if the page or the JSON file may not be written."""
        self.folder = folder
        self.name = name
        self._figures = import_extra("matplotlib.figure", "reproduce")
        self._output = partial(Output, inputs=inputs, overwrite=overwrite)
        self._json = self._output(f"{folder}/{name}.json", json_report("device", "seed", "pool_size"))
        has_json = self._json.exists()  # A page is ours if our JSON file lies beside it.
        self._page = self._output(f"{folder}/{name}.md", Kind("is not such a report", lambda file: has_json))
        self._blocks: list[str] = []
        self.data: dict[str, Any] = {}  # what goes into the JSON file

    @property
    def markdown(self) -> str:
        """The notes, tables and plots so far, as one page."""
        return "\n\n".join(self._blocks) + "\n"

    def note(self, text: str) -> None:
        """Add a paragraph of Markdown."""
        self._blocks.append(text)

    def table(
        self, name: str, title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 1
    ) -> None:
        """Add a table to the page, and to the JSON file under `name`.

        Cells are strings, numbers, None or `Beside`, which shows as "ours (the paper's)".
        """
        self.data[name] = []
        lines = [columns, ["---"] * len(columns)]
        for row in rows:
            self.data[name].append({column: _stored(cell) for column, cell in zip(columns, row, strict=True)})
            lines.append([_shown(cell, digits) for cell in row])
        self._blocks += [f"## {title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]

    @contextmanager
    def plot(self, name: str, title: str, panels: int = 1) -> Iterator[Any]:
        """Give matplotlib axes to draw on, an array of them for several panels, and save the figure."""
        figure = self._figures.Figure(figsize=(5.5 * panels, 4), layout="constrained")
        figure.suptitle(title)
        yield figure.subplots(1, panels)
        with self._output(f"{self.folder}/{self.name}-{name}.png", PLOT).open() as file:
            figure.savefig(file, format="png", dpi=120)
        self._blocks.append(f"![{title}]({self.name}-{name}.png)")

    def save(self) -> None:
        """Write the page and the JSON file."""
        with self._page.open() as file:
            file.write(self.markdown.encode())
        with self._json.open() as file:
            file.write(json.dumps(self.data, indent=1, default=_stored).encode())


def _stored(cell: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(cell, Beside):
        return {side: _stored(figure) for side, figure in cell._asdict().items()}
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _shown(cell: Any, digits: int) -> str:
    """A cell as Markdown, in which its text is no markup."""
    if isinstance(cell, Beside):
        return _shown(cell.ours, digits) + ("" if cell.paper is None else f" ({_shown(cell.paper, digits)})")
    cell = _stored(cell)
    if cell is None or isinstance(cell, str):
        return re.sub(r"[\\|<*`\[]", r"\\\g<0>", " ".join((cell or "-").split()))
    if 0 < abs(cell) < 10**-digits:
        return f"{cell:.1e}"
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.{digits}f}"
