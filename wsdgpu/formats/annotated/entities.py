"""Character entities, including those that only the British National Corpus's DTD defines. No DTD is ever loaded."""

import html
import re
from html.entities import html5

_BNC = {"bquo": "“", "equo": "”", "rehy": "-", "ins": "″", "ft": "′", "shilling": "/-"}
_ISO_GREEK_NAMES = "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh"
_GREEK = {f"{name}gr": chr(ord("α") + index) for index, name in enumerate(_ISO_GREEK_NAMES.split())}
_CHARACTERS = (
    {name[:-1]: character for name, character in html5.items() if name.endswith(";")}
    | _BNC
    | _GREEK
    | {name[:-2].upper() + "gr": letter.upper() for name, letter in _GREEK.items()}
)
# Tokenized files have a space before the semicolon.
_ENTITY = re.compile(r"&(#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31})( ?);")


def resolve_entities(text: str, unknown: str = " ") -> str:
    """Turn entities into characters. A bare `&` stays."""
    return _ENTITY.sub(lambda match: _character(match, unknown), text) if "&" in text else text


def _character(match: re.Match[str], unknown: str) -> str:
    name, space = match.groups()
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    is_plain_text = space or name.isupper()  # as in "B&Bs ;" or "A&AA;"
    return _CHARACTERS.get(name, match[0] if is_plain_text else unknown)
