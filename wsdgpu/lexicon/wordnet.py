"""WordNet, read from Princeton's, NLTK's or Debian's files. Their offsets differ, so senses go by their keys."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wsdgpu.core.errors import InputError, WsdError
from wsdgpu.core.schemas import POS_OF_TYPE

type Folder = Path | zipfile.Path

DATA_FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
HOW_TO_GET = (
    "Install Debian's wordnet-base and wordnet-sense-index, or run `python -m nltk.downloader wordnet`, "
    "or unpack Princeton's WordNet 3.0 and name its folder with --wordnet"
)
_VARIABLES = ("WNSEARCHDIR", "WNHOME", "NLTK_DATA")
_USUAL_PLACES = ("~/nltk_data", "/usr/share/wordnet", "/usr/local/WordNet-3.0", "/usr/share/nltk_data")
_INSIDE = ("", "dict", "wordnet", "wordnet.zip", "corpora/wordnet", "corpora/wordnet.zip")
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_EXAMPLE = re.compile(r'"([^"]+)"')


class Synset(NamedTuple):
    """A meaning, with the words that have it."""

    lemmas: tuple[str, ...]
    definition: str
    examples: tuple[str, ...]
    pointers: tuple[tuple[str, int], ...]  # a symbol such as @, and a place in `WordNet.synsets`
    frames: tuple[str, ...] = ()  # the numbers of a verb's sentence frames


class Sense(NamedTuple):
    """One word in one synset."""

    key: str
    lemma: str  # in lower case, with spaces
    pos: str
    synset: int  # a place in `WordNet.synsets`
    number: int  # among the senses of its lemma and part of speech, from 1
    tag_count: int  # how often it occurs in WordNet's tagged texts


def split_gloss(gloss: str) -> tuple[str, tuple[str, ...]]:
    """Return a gloss's definition, and the quoted examples after it."""
    definition = gloss.partition('"')[0].strip(" ;:")
    return definition, tuple(_EXAMPLE.findall(gloss))


def find_wordnet(folder: str | os.PathLike[str] | None = None) -> Folder:
    """Return the database in a folder or zip file or, if none is named, in one of the usual places.

    Raises WsdError if there is none, or it cannot be read.
    """
    for place in [folder] if folder else _default_places():
        for inside in _INSIDE:
            path = Path(os.path.expanduser(place), inside)
            try:
                found: Folder = zipfile.Path(path, "wordnet/") if zipfile.is_zipfile(path) else path
                if (found / DATA_FILES["n"]).is_file():
                    return found
            except _UNREADABLE as error:
                raise WsdError(f"the WordNet in {path} cannot be read ({error})") from error
    raise WsdError(f"there is no WordNet in {folder or 'any of the usual places'}. {HOW_TO_GET}")


def _default_places() -> list[str]:
    places = []
    for variable in _VARIABLES:
        places += os.environ.get(variable, "").split(os.pathsep)
    return [place for place in [*places, *_USUAL_PLACES] if place]


def read_part(folder: Folder, name: str) -> str:
    """Return the text of one of the database's files. Raises WsdError if it is missing or cannot be read."""
    try:
        if not (folder / name).is_file():
            raise WsdError(f"the WordNet in {folder} lacks {name}. {HOW_TO_GET}")
        return (folder / name).read_bytes().decode("utf-8-sig", "replace")
    except _UNREADABLE as error:
        raise WsdError(f"the WordNet in {folder} cannot be read ({error})") from error


class WordNet:
    """The whole database: `synsets` as a list, and `senses` by their keys.

    It is sought as `find_wordnet` does. Raises InputError for a line that is not in WordNet's format.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = find_wordnet(folder)
        lines = {name: self._lines(name) for name in (*DATA_FILES.values(), "index.sense")}
        self._places: dict[str, dict[str, int]] = {}  # by part of speech and offset
        count = 0
        for pos, name in DATA_FILES.items():
            self._places[pos] = {line[:8]: place for place, (_, line) in enumerate(lines[name], count)}
            count += len(lines[name])
        self._places["s"] = self._places["a"]  # Satellites are adjectives.
        self.synsets: list[Synset] = []
        for name in DATA_FILES.values():
            self.synsets += self._parsed(name, lines[name], self._synset)
        self.senses = {sense.key: sense for sense in self._parsed("index.sense", lines["index.sense"], self._sense)}

    def senses_of(self, lemma: str, pos: str) -> list[Sense]:
        """Return a lemma's senses in some parts of speech, such as "nv", each part's in the order of their numbers."""
        senses = [sense for sense in self._by_lemma.get(lemma, []) if sense.pos in pos]
        return sorted(senses, key=lambda sense: (pos.index(sense.pos), sense.number))

    @property
    def examples(self) -> list[str]:
        """The example sentences of all synsets, in their order."""
        return [example for synset in self.synsets for example in synset.examples]

    @property
    def supersenses(self) -> list[str]:
        """The names of the lexicographers' files, by the numbers that sense keys give them."""
        return list(self._parsed("lexnames", self._lines("lexnames"), lambda line: line.split()[1]))

    @cached_property
    def _by_lemma(self) -> dict[str, list[Sense]]:
        by_lemma = defaultdict(list)
        for sense in self.senses.values():
            by_lemma[sense.lemma].append(sense)
        return by_lemma

    def _lines(self, name: str) -> list[tuple[int, str]]:
        lines = read_part(self.folder, name).splitlines()
        return [(number, line) for number, line in enumerate(lines, 1) if line[:1].strip()]  # The licence is indented.

    def _parsed[T](self, name: str, lines: list[tuple[int, str]], parse: Callable[[str], T]) -> Iterator[T]:
        for number, line in lines:
            try:
                yield parse(line)
            except (LookupError, ValueError):
                cause = "this is not WordNet's format, or a file is incomplete"
                raise InputError(str(self.folder / name), number, cause) from None

    def _synset(self, line: str) -> Synset:
        """Parse a line of a data file. Its lemmas, pointers and frames are each a count followed by the entries."""
        head, gloss = line.split("|", 1)
        fields = head.split()
        lemmas_end = 4 + 2 * int(fields[3], 16)
        # An adjective may have a mark of its position, as in "galore(ip)".
        lemmas = [lemma.partition("(")[0].replace("_", " ") for lemma in fields[4:lemmas_end:2]]
        pointers_end = lemmas_end + 1 + 4 * int(fields[lemmas_end])
        pointers = []
        for at in range(lemmas_end + 1, pointers_end, 4):
            symbol, offset, pos = fields[at : at + 3]
            pointers.append((symbol, self._places[pos][offset]))
        frames = fields[pointers_end + 2 :: 3]
        definition, examples = split_gloss(gloss)
        return Synset(tuple(lemmas), definition, examples, tuple(pointers), tuple(frames))

    def _sense(self, line: str) -> Sense:
        key, offset, number, tag_count = line.split()
        lemma, _, rest = key.partition("%")
        pos = POS_OF_TYPE[rest[0]]
        return Sense(key, lemma.replace("_", " "), pos, self._places[pos][offset], int(number), int(tag_count))
