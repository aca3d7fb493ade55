"""Findings as one web page that needs no other file. Its script draws one word at a time, so thousands stay quick."""

import base64
import hashlib
import html
import json
from pathlib import Path
from string import Template

from wsdgpu.analysis.inspection.findings import Findings


def page(findings: Findings, title: str) -> bytes:
    frame, style, script = (Path(__file__).with_suffix(end).read_text("utf-8") for end in (".html", ".css", ".js"))
    # Users' text is only ever data: no tag can open in it, and the browser runs no script but ours.
    data = json.dumps(findings, default=_plain, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    filled = Template(frame).substitute(title=html.escape(title), style=style, script=script, digest=digest, data=data)
    return filled.encode(errors="backslashreplace")


def _plain(part: object) -> dict[str, object]:
    """Dictionaries become pairs, as JavaScript reorders keys that look like numbers."""
    return {name: list(value.items()) if isinstance(value, dict) else value for name, value in vars(part).items()}
