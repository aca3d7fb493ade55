"""Senseval lexical-sample files. Few of them are well-formed XML, so no XML parser reads them."""

import html
import re
from collections.abc import Iterator

import pyarrow as pa

from wsdgpu.formats.annotated.entities import resolve_entities
from wsdgpu.formats.documents.pieces import cut_document
from wsdgpu.formats.examples import Example, Span, check_context, examples_table, join_at_heads, split_at_heads
from wsdgpu.formats.format import CorpusRequest, Format, Part
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream

_BEFORE_MARKUP = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks and space
_COMMENT_OR_CDATA = re.compile(r"<!(?:--.*?(-->|\Z)|\[CDATA\[(.*?)(\]\]>|\Z))", re.DOTALL)
_STRUCTURE = re.compile(r"<(/?(?:corpus|lexelt|instance|answer|context))(\s[^<>]*+)?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"'/]++)""")
_PARENTS = {"corpus": [""], "lexelt": ["", "corpus"], "instance": ["lexelt"], "context": ["instance"]}
_PARENTS_WITHOUT_LEXELT = {**_PARENTS, "instance": ["", "corpus"]}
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
_ITEM_IN_ID = re.compile(r"[^.]+[.-][nvar](?=[.:])")  # as in bank.n.bnc.00001


def split_item(item: str) -> tuple[str, str | None]:
    """Return the lemma and part of speech of `art.n` or `interest-n`. A tag of another tag set gives None."""
    match = _ITEM.fullmatch(item)
    return (match[1], match[2]) if match else (item, None)


def markup_head(stream: Stream) -> bytes:
    """Return the head of a file in lower case and without zero bytes if it begins with a tag, or else nothing."""
    if not stream.head[:256].lstrip(_BEFORE_MARKUP).startswith(b"<"):
        return b""
    return stream.head.replace(b"\0", b"").lower()


def read_markup(stream: Stream) -> str:
    """Return a file's text with plain line ends, and without comments and CDATA sections. Lines keep their numbers."""
    stream.use_declared_encoding()
    text = stream.whole_text()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")

    def replace(match: re.Match[str]) -> str:
        comment_end, cdata, cdata_end = match.groups()
        if cdata_end:
            return html.escape(cdata)
        if not comment_end:
            raise stream.error("a comment or CDATA section never ends", text.count("\n", 0, match.start()) + 1)
        # An empty tag keeps each line of a comment in the count, and is later removed as markup.
        return "<c/>" + "\n<c/>" * match[0].count("\n")

    return _COMMENT_OR_CDATA.sub(replace, text)


def with_places(pattern: re.Pattern[str], text: str, file: str) -> Iterator[tuple[re.Match[str], Place]]:
    """Yield each match of a pattern in a file's text, with its place."""
    line = 1
    counted = 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield match, Place(file, line)


def attribute(tag: re.Match[str], wanted: str) -> str:
    """Return an attribute's value, or "". The groups of `tag` are its name and its attributes."""
    for name, value in _ATTRIBUTE.findall(tag[2] or ""):
        if name.lower() == wanted:
            return resolve_entities(value[1:-1] if value[0] in "\"'" else value).strip()
    return ""


def required_attribute(tag: re.Match[str], wanted: str, place: Place) -> str:
    """Like `attribute`, but raises InputError if it is missing or blank."""
    value = attribute(tag, wanted)
    if not value:
        raise place.error(f"<{tag[1]}> has no {wanted}")
    return value


def _recognizes(stream: Stream) -> bool:
    head = markup_head(stream)
    return b"<instance" in head and (b"<lexelt" in head or (b"<context>" in head and b"</head>" in head))


def _read_examples(stream: Stream) -> pa.Table:
    return examples_table(list(_instances(read_markup(stream), stream.name)))


def _read_corpus(stream: Stream, request: CorpusRequest) -> Iterator[Part]:
    examples = list(_instances(read_markup(stream), stream.name))
    if not examples:
        raise stream.error("holds no instances")
    if request.with_targets:
        yield examples_table(examples)
    else:
        for example in examples:
            yield from cut_document(example.id, [example.text.encode()], request.piece_bytes)


def _tags(text: str, file: str) -> Iterator[tuple[str, re.Match[str], Place]]:
    """The name, match and place of each tag of the structure, checked for nesting."""
    parents = _PARENTS if re.search("</?lexelt", text, re.IGNORECASE) else _PARENTS_WITHOUT_LEXELT
    opened: list[tuple[str, Place]] = []
    for tag, place in with_places(_STRUCTURE, text, file):
        name = tag[1].lower()
        parent = opened[-1][0] if opened else ""
        if name == f"/{parent}":
            opened.pop()
        elif parent in parents.get(name, ()):
            opened.append((name, place))
        elif parent != "instance" or name not in ("answer", "/answer"):
            where = f"inside <{parent}>" if parent else "outside any <lexelt>"
            raise place.error(f"<{name}> is {where}, so a tag before it is missing or broken")
        yield name, tag, place
    if opened:
        name, place = opened[-1]
        raise place.error(f"<{name}> never ends. Is the file cut short?")


def _instances(text: str, file: str) -> Iterator[Example]:
    language = None
    lexelt_item = None
    for name, tag, place in _tags(text, file):
        if name == "corpus":
            language = attribute(tag, "lang").lower() or None
        elif name == "lexelt":
            lexelt_item = required_attribute(tag, "item", place)
        elif name == "instance":
            identifier = required_attribute(tag, "id", place)
            item = lexelt_item or attribute(tag, "item") or _item_in_id(identifier)
            instance_place = place
            senses: list[str] = []
            contexts: list[str] = []
        elif name == "answer":
            sense = _answer(tag, place)
            if sense and sense not in senses:
                senses.append(sense)
        elif name == "context":
            context_start = tag.end()
        elif name == "/context":
            contexts.append(text[context_start : tag.start()])
        elif name == "/instance":
            if len(contexts) != 1:
                raise instance_place.error(f"the instance has {len(contexts)} <context> elements, not one")
            lemma, pos = split_item(item) if item else (None, None)
            plain, span = _plain_context(contexts[0], lemma or "", instance_place)
            yield Example(item, lemma, pos, identifier, plain, span, senses, instance_place, language)


def _item_in_id(identifier: str) -> str | None:
    match = _ITEM_IN_ID.match(identifier)
    return match[0] if match else None


def _answer(tag: re.Match[str], place: Place) -> str:
    """Some test files have an answer whose sense is left blank, which is no answer."""
    if "senseid" in (tag[2] or "").lower():
        return attribute(tag, "senseid")
    return required_attribute(tag, "senseid", place)


def _plain_context(context: str, lemma: str, place: Place) -> tuple[str, Span]:
    check_context(context, place)
    context = context.replace("\\/", "/")  # the Penn Treebank's way to write a slash
    pieces = [_plain_piece(piece) for piece in split_at_heads(_mark_gaps(context), place)]
    pieces[1::2] = [word.strip() for word in pieces[1::2]]
    pieces[0] = pieces[0].lstrip()
    pieces[-1] = pieces[-1].rstrip()
    text, spans = join_at_heads(pieces, place)
    if not spans:
        raise place.error("the context has no <head> around its target word")
    if len(spans) == 1:
        return text, spans[0]
    stem = re.sub("(?<=..)[ey]$", "", lemma.casefold())
    like_the_word = [(start, end) for start, end in spans if text[start:end].casefold().startswith(stem)]
    return text, (like_the_word or spans)[0]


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


FORMAT = Format(
    "senseval",
    recognizes=_recognizes,
    also_under=(".txt", ".xml"),
    read_corpus=_read_corpus,
    read_examples=_read_examples,
)
