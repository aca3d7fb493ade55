"""Senseval lexical-sample files. Few of them are well-formed XML, so no XML parser reads them."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.annotated.entities import resolve_entities
from wsdgpu.formats.examples import Example, Span, check_context, examples_table, join_at_heads, split_at_heads
from wsdgpu.formats.streams.whole_file import read_head, read_text

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^<>]*?encoding\s*=\s*["']([\w.-]+)""")
_COMMENT_OR_CDATA = re.compile(r"<!(?:--.*?(-->|\Z)|\[CDATA\[(.*?)(\]\]>|\Z))", re.DOTALL)
_STRUCTURE = re.compile(r"<(/?(?:corpus|lexelt|instance|answer|context))(\s[^<>]*+)?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"'/]++)""")
_PARENTS = {"corpus": [""], "lexelt": ["", "corpus"], "instance": ["lexelt"], "context": ["instance"]}
_BNC_ELEMENTS = (
    "align|bibl|caption|corr|div[1-4]?|event|gap|head|hi|item|l|label|lb|list|loc|note|p|pause|pb|poem|ptr|quote|reg"
    "|salute|shift|sic|sp|spkr|stage|trunc|u|unclear|vocal"
)
_MARKUP = re.compile(
    r"""<(?!/?(?i:head)[\s>])/?[A-Za-z][\w:.-]*+(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))*+\s*+/?>"""
    rf"|\[/?(?:{_BNC_ELEMENTS})(?: \w++=[^\[\]<\n]*+)?\]"
)
_GAP = "\0"
_LINE_OF_GAPS = re.compile(rf"\n[ \t]*+{_GAP}[{_GAP} \t]*+(?=\n)")
_ITEM = re.compile(r"(.+)(?:[.-]([nvar])|\.[A-Za-z]{1,4})")


def is_senseval(head: bytes) -> bool:
    """Whether the first bytes of a file are those of a lexical sample, in any usual encoding."""
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    return head.startswith(b"<") and b"<lexelt" in head and b"<instance" in head


def split_item(item: str) -> tuple[str, str | None]:
    """The lemma and part of speech of `art.n` or `interest-n`. A tag of another tag set gives None."""
    match = _ITEM.fullmatch(item)
    return (match[1], match[2]) if match else (item, None)


def read_senseval(path: Path, encoding: str | None = None) -> pa.Table:
    """A row of EXAMPLES for each instance. `encoding` is for a file that declares none."""
    declared = _DECLARED_ENCODING.match(read_head(path))
    text = read_text(path, declared[1].decode() if declared else encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return examples_table(list(_instances(_without_comments(text, path), str(path))))


def _without_comments(text: str, path: Path) -> str:
    def replace(match: re.Match[str]) -> str:
        if not (match[1] or match[3]):
            line = text.count("\n", 0, match.start()) + 1
            raise WsdError(f"{path}, line {line}: a comment or CDATA section never ends")
        # An empty tag keeps each line of a comment in the count, and is later removed as markup.
        return "<c/>" + "\n<c/>" * match[0].count("\n") if match[1] else html.escape(match[2])

    return _COMMENT_OR_CDATA.sub(replace, text)


def _tags(text: str, path: str) -> Iterator[tuple[str, re.Match[str], str]]:
    """The name, match and place of each tag of the structure, checked for nesting."""
    opened: list[tuple[str, str]] = []
    line, counted = 1, 0
    for tag in _STRUCTURE.finditer(text):
        line += text.count("\n", counted, tag.start())
        counted = tag.start()
        name, place = tag[1].lower(), f"{path}, line {line}"
        parent = opened[-1][0] if opened else ""
        if name == f"/{parent}":
            opened.pop()
        elif parent in _PARENTS.get(name, ()):
            opened.append((name, place))
        elif parent != "instance" or name not in ("answer", "/answer"):
            where = f"inside <{parent}>" if parent else "outside any <lexelt>"
            raise WsdError(f"{place}: <{name}> is {where}, so a tag before it is missing or broken")
        yield name, tag, place
    if opened:
        raise WsdError(f"{opened[-1][1]}: <{opened[-1][0]}> never ends. Is the file cut short?")


def _instances(text: str, path: str) -> Iterator[Example]:
    language = None
    for name, tag, place in _tags(text, path):
        if name == "corpus":
            language = _attribute(tag, "lang").lower() or None
        elif name == "lexelt":
            item = _required(tag, "item", place)
            lemma, pos = split_item(item)
        elif name == "instance":
            identifier, instance_place = _required(tag, "id", place), place
            senses: dict[str, None] = {}
            contexts: list[str] = []
        elif name == "answer":
            senses[_required(tag, "senseid", place)] = None
        elif name == "context":
            context_start = tag.end()
        elif name == "/context":
            contexts.append(text[context_start : tag.start()])
        elif name == "/instance":
            if len(contexts) != 1:
                raise WsdError(f"{instance_place}: the instance has {len(contexts)} <context> elements, not one")
            plain, span = _plain_context(contexts[0], lemma, instance_place)
            yield Example(item, lemma, pos, identifier, plain, span, list(senses), instance_place, language)


def _attribute(tag: re.Match[str], wanted: str) -> str:
    for name, value in _ATTRIBUTE.findall(tag[2] or ""):
        if name.lower() == wanted:
            return resolve_entities(value[1:-1] if value[0] in "\"'" else value).strip()
    return ""


def _required(tag: re.Match[str], wanted: str, place: str) -> str:
    if not (value := _attribute(tag, wanted)):
        raise WsdError(f"{place}: <{tag[1]}> has no {wanted}")
    return value


def _plain_context(context: str, lemma: str, place: str) -> tuple[str, Span]:
    check_context(context, place)
    context = context.replace("\\/", "/")  # the Penn Treebank's way to write a slash
    pieces = [_plain_piece(piece) for piece in split_at_heads(_mark_gaps(context), place)]
    pieces[1::2] = [word.strip() for word in pieces[1::2]]
    pieces[0] = pieces[0].lstrip()
    pieces[-1] = pieces[-1].rstrip()
    text, spans = join_at_heads(pieces, place)
    if not spans:
        raise WsdError(f"{place}: the context has no <head> around its target word")
    if len(spans) == 1:
        return text, spans[0]
    stem = re.sub("(?<=..)[ey]$", "", lemma.casefold())
    return text, next((span for span in spans if text[span[0] : span[1]].casefold().startswith(stem)), spans[0])


def _mark_gaps(context: str) -> str:
    """Put a gap in place of all markup but <head>."""
    if "[" not in context and context.count("<") == 2 and "</head>" in context:
        return context
    if "<wf" in context:
        return " ".join(_MARKUP.sub(" ", context).split())
    return _MARKUP.sub(_GAP, context)


def _plain_piece(piece: str) -> str:
    """A line of nothing but markup goes, as a blank line would end a sentence."""
    piece = resolve_entities(piece, unknown=_GAP)
    return _LINE_OF_GAPS.sub("", piece).replace(_GAP, " ") if _GAP in piece else piece
