"""Measure finding the definitions of abbreviations, and learning their senses with no labels.

    python benchmarks/abbreviations.py DATA [pairs] [speed] [acronyms] [biomedical] [--part development]

Settings were chosen on the development parts. `pairs` and `speed` also run PyPI's `abbreviations`, if it is installed.
"""

import argparse
import csv
import logging
import sys
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import wsdgpu
from wsdgpu.text.abbreviations import find_definitions, singular, spelling_key
from wsdgpu.text.tokenizer import Texts, Tokenizer

BIOMEDICAL = "corpus-oanc/written_2/technical/biomed"
CORPORA = ("corpus-oanc", "corpus-wikipedia-2015")
PARTS = ("development", "test")


def rows_of(path: Path) -> list[dict[str, str]]:
    """The rows of a CSV file."""
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def schwartz_hearst() -> Callable[[str], dict[str, str]] | None:
    """The finder of PyPI's `abbreviations`, if it is installed. This script has its name, and must not hide it."""
    sys.path = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).parent.resolve()]
    try:
        from abbreviations.schwartz_hearst import extract_abbreviation_definition_pairs
    except ImportError:
        print("To compare with PyPI's abbreviations, install it")
        return None
    return lambda text: extract_abbreviation_definition_pairs(doc_text=text)


def pairs(data: Path, part: str) -> None:
    """Score exact pairs on Ab3P's abstracts. Those with even ids are the development part."""
    folder = data / "own-senses/abbreviations"
    texts = {row["id"]: row["text"] for row in rows_of(folder / "abstracts.csv") if PARTS[int(row["id"]) % 2] == part}
    gold = {(row["id"], row["word"], row["long form"]) for row in rows_of(folder / "pairs.csv") if row["id"] in texts}
    table = wsdgpu.abbreviations({"id": list(texts), "text": list(texts.values())})
    found = {"wsdgpu": {(row["doc"], row["word"], row["long form"]) for row in table.to_pylist()}}
    other = schwartz_hearst()
    if other:
        found["abbreviations"] = {(doc, *pair) for doc, text in texts.items() for pair in other(text).items()}
    for name, triples in found.items():
        right = len(triples & gold)
        f1 = 2 * right / (len(triples) + len(gold))
        print(f"Pairs, {name}: precision {right / len(triples):.1%}, recall {right / len(gold):.1%}, F1 {f1:.1%}")


def speed(data: Path, _: str) -> None:
    """Time reading the OANC's biomedical articles from their files, on all cores."""
    texts = [path.read_text() for path in sorted((data / BIOMEDICAL).iterdir())]
    wsdgpu.abbreviations({"text": texts[:1]})  # This loads the kernels.
    runs: dict[str, tuple[Callable[[], object], list[str]]] = {
        "wsdgpu": (lambda: wsdgpu.abbreviations(data / BIOMEDICAL), texts)
    }
    other = schwartz_hearst()
    if other:
        runs["abbreviations"] = lambda: list(map(other, texts[:100])), texts[:100]
    for name, (run, read) in runs.items():
        millions = sum(len(text.split()) for text in read) / 1e6
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        run()
        wall = time.perf_counter() - wall_start
        cpu = time.process_time() - cpu_start
        print(f"Speed, {name}: {millions / wall:.2f} million words a second, and {millions / cpu:.2f} a CPU second")


def acronyms(data: Path, part: str) -> None:
    """Learn SciAD's acronyms from their long forms. Every second one, in sorted order, is in the development part."""
    senses, test = (pyarrow.csv.read_csv(data / "own-senses/acronyms" / name) for name in ("senses.csv", "test.csv"))
    words = pa.array(sorted(set(senses["word"].to_pylist()))[PARTS.index(part) :: 2])
    senses = senses.filter(pc.is_in(senses["word"], words))
    test = test.filter(pc.is_in(test["word"], words))
    gold = dict(zip(test["id"].to_pylist(), test["sense"].to_pylist(), strict=True))
    for name, corpora in (("long forms alone", []), ("long forms and both corpora", CORPORA)):
        model = wsdgpu.train(senses, [data / corpus for corpus in corpora])
        records = wsdgpu.label(test.drop_columns("sense"), model, targets=True).to_pylist()
        right = sum(gold.get(record["doc"]) == record["sense"] for record in records)
        print(f"Acronyms, {name}: {right / len(gold):.1%} of {len(gold):,}")


def without_definitions(text: str, tokenizer: Tokenizer) -> tuple[str, list[tuple[int, str, str]]]:
    """A text with only the short form left of each definition; and the place, word and long form of each."""
    data = text.encode()
    kept = ""
    definitions = []
    position = 0
    for one in find_definitions(tokenizer, Texts.from_arrow(tokenizer.device, pa.array([text]))):
        if one.start >= position:
            kept += data[position : one.start].decode()
            definitions.append((len(kept), singular(one.word), one.long_form))
            kept += one.word
            position = one.end
    return kept + data[position:].decode(), definitions


def biomedical(data: Path, part: str) -> None:
    """Train on three fifths of the articles, and label one of the other two with its definitions removed.

    An occurrence's right sense is that of the last definition before it. Abbreviations count if the training articles
    give them several senses.
    """
    paths = sorted((data / BIOMEDICAL).iterdir())
    fifths = [zlib.crc32(path.name.encode()) % 5 for path in paths]
    training = [path for path, fifth in zip(paths, fifths, strict=True) if fifth >= len(PARTS)]
    held_out = [path for path, fifth in zip(paths, fifths, strict=True) if fifth == PARTS.index(part)]
    table = wsdgpu.abbreviations(training)
    model = wsdgpu.train(table, training)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in table.to_pylist():
        counts[singular(row["word"]).upper()][spelling_key(row["sense"])] += 1

    tokenizer = Tokenizer(wsdgpu.open_device("cpu"))
    texts, definitions = zip(*(without_definitions(path.read_text(), tokenizer) for path in held_out), strict=True)
    frame = {"id": [str(number) for number in range(len(texts))], "text": list(texts)}
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for record in wsdgpu.label(frame, model, definitions=False).to_pylist():
        word = singular(record["text"])
        earlier = [
            text for at, short, text in definitions[int(record["doc"])] if short == word and at <= record["start"]
        ]
        senses = counts[word.upper()]
        if earlier and len(senses) > 1:
            gold = spelling_key(earlier[-1])
            for name in ["any sense", *(["a sense that training saw"] if gold in senses else [])]:
                totals[name]["all"] += 1
                totals[name]["right"] += spelling_key(record["sense"]) == gold
                totals[name]["commonest"] += senses.most_common(1)[0][0] == gold
    for name, total in totals.items():
        print(
            f"Biomedical, {total['all']:,} uses in {name}: {total['right'] / total['all']:.1%}; "
            f"the commonest sense gets {total['commonest'] / total['all']:.1%}"
        )


def main() -> None:
    """Print the figures that the command line asks for."""
    measures = {measure.__name__: measure for measure in (pairs, speed, acronyms, biomedical)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(measures)} (default: all)")
    parser.add_argument("--part", choices=PARTS, default="test")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in arguments.measures or measures:
        measures[name](arguments.data, arguments.part)


if __name__ == "__main__":
    main()
