"""A report as one web page that needs no other file. Its script draws one word at a time, so thousands stay quick."""

import base64
import hashlib
import html
import json
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

from wsdgpu.formats.writers.outputs import Kind

MARK_WITHIN_BYTES = 1 << 16


@dataclass(frozen=True)
class Report:
    """One kind of report. Its script runs after page.js, and calls that file's `start`."""

    data_id: str  # of the element that holds the data, by which an earlier page of this kind is known
    command: str
    script: Path

    @property
    def kind(self) -> Kind:
        """The kind of output that such pages are."""
        return Kind(f"is no web page that `{self.command}` wrote", self._recognizes)

    def page(self, data: Any, title: str) -> bytes:
        """Return the page for some data, which is anything that JSON can hold."""
        script = _shared(".js") + self.script.read_text("utf-8")
        # Users' text is only ever data: no tag can open in it, and the browser runs no script but ours.
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        filled = Template(_shared(".html")).substitute(
            title=html.escape(title),
            command=self.command,
            style=_shared(".css"),
            script=script,
            digest=digest,
            data_id=self.data_id,
            data=as_json(data).decode(),
        )
        return filled.encode(errors="backslashreplace")

    def _recognizes(self, file: BinaryIO) -> bool:
        return f'<script id="{self.data_id}" type="application/json">'.encode() in file.read(MARK_WITHIN_BYTES)


def as_json(data: Any) -> bytes:
    """Return data as it stands in a page."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode(errors="backslashreplace")


def _shared(ending: str) -> str:
    return Path(__file__).with_suffix(ending).read_text("utf-8")
