"""Findings as plain text."""

from collections.abc import Iterator, Sequence

from wsdgpu.analysis.inspection.findings import Expert, Findings, Sense
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import printable

MOST_LISTED, MOST_IN_FULL, MOST_CONFUSIONS = 100, 5, 3


def summary(findings: Findings, names: Sequence[str] = ()) -> str:
    """All words in brief, or in full if they are few or named."""
    lines = list(_overview(findings))
    if names or len(findings.words) <= MOST_IN_FULL:
        for word in _named(findings.words, names) if names else findings.words:
            lines += ["", *_in_full(word)]
    else:
        lines += ["", *_table(findings.words)]
    return "\n".join(map(printable, lines))


def _named(words: list[Expert], names: Sequence[str]) -> Iterator[Expert]:
    for name in names:
        found = [word for word in words if name.casefold() in (word.name.casefold(), word.lemma.casefold())]
        if not found:
            raise WsdError(f"the model has no word {name!r}; its words have names such as {words[0].name!r}")
        yield from found


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _accuracy(validated: int, right: int, most_frequent: int) -> str:
    return (
        f"Cross-validated accuracy {right / validated:.1%} ({right:,} of {validated:,}); "
        f"the most frequent sense gets {most_frequent / validated:.1%}"
    )


def _overview(findings: Findings) -> Iterator[str]:
    total, senses = findings.total, sum(len(word.senses) for word in findings.words)
    yield (
        f"Method {findings.method}: {_counted(len(findings.words), 'word')} and {_counted(senses, 'sense')}, "
        f"from {_counted(total('labeled'), 'labeled example')}"
        + f" and {total('added'):,} of {total('pool'):,} unlabeled ones"
        * (total("pool") > 0)
    )
    if total("validated"):
        yield _accuracy(total("validated"), total("right"), total("most_frequent"))
    yield from findings.remarks


def _table(words: list[Expert]) -> Iterator[str]:
    listed = sorted(sorted(words, key=lambda word: -word.labeled)[:MOST_LISTED], key=lambda word: word.name)
    width = max(len("Word"), *(len(printable(word.name)) for word in listed))
    row = f"{{:{width}}} {{:>6}} {{:>8}} {{:>9}} {{:>14}}" + " {:>7} {:>7}" * any(word.pool for word in words)
    yield row.format("Word", "Senses", "Labeled", "Accuracy", "Most frequent", "Pool", "Added")
    for word in listed:
        shares = (f"{n / word.validated:.1%}" if word.validated else "-" for n in (word.right, word.most_frequent))
        labeled, *pool = (f"{count:,}" for count in (word.labeled, word.pool, word.added))
        yield row.format(printable(word.name), len(word.senses), labeled, *shares, *pool)
    if len(words) > len(listed):
        yield f"... and {_counted(len(words) - len(listed), 'word')} with no more labeled examples than these"
    yield ""
    yield "For senses, confusions and telling features, add --word WORD or --html FILE."


def _in_full(word: Expert) -> Iterator[str]:
    yield f"{word.name}: {_counted(len(word.senses), 'sense')}, {_counted(word.labeled, 'labeled example')}"
    if word.validated:
        yield "  " + _accuracy(word.validated, word.right, word.most_frequent)
    if word.neighbors:
        yield f"  Goes by k = {word.neighbors} and {', '.join(word.selected)}"
    if word.pool:
        line = f"  Learned from {word.added:,} of {_counted(word.pool, 'unlabeled example')}"
        if word.added and word.validated and word.right_with_no_pool is not None:
            line += f"; accuracy without them is {word.right_with_no_pool / word.validated:.1%}"
        yield line + (f"; Lesk had a sense for {word.annotated:,}" if word.annotated is not None else "")
    for number, (added, threshold, q) in enumerate(word.rounds, 1):
        yield f"    Round {number} added {added:,} at threshold {threshold:g}, for q = {q:g}"
    for sense in word.senses:
        yield f"  {sense.name}{_figures(sense)}"
        yield from (f"      {text} ({examples:,} of {out_of:,})" for text, examples, out_of in sense.clues)


def _figures(sense: Sense) -> str:
    if sense.labeled is None:
        return ""
    text = f" - {sense.labeled:,} labeled" + f", {sense.added:,} added" * bool(sense.added)
    if held_out := sum(sense.guesses.values()):
        text += f"; {sense.guesses.get(sense.name, 0):,} of {held_out:,} right"
    wrong = [f"{name} ({times:,})" for name, times in sense.guesses.items() if name != sense.name]
    return text + f", taken for {', '.join(wrong[:MOST_CONFUSIONS])}" * bool(wrong)
