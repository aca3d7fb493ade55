"""Findings as plain text."""

from collections.abc import Iterator, Sequence

from wsdgpu.analysis.inspection.findings import Expert, Findings, Sense
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import printable

MOST_LISTED = 100
MOST_IN_FULL = 5
MOST_CONFUSIONS = 3
SHOWN_CONTEXT = 50  # characters on each side of a misjudged word
HOW_TO_READ = (
    'After a sense, "9 of 10 right" means that 10 of its examples were held out, and 9 of those got that sense.',
    'After a feature, "(9 of 10)" means that 10 labeled examples have the feature, and 9 of those have the sense.',
)


def summary(findings: Findings, names: Sequence[str] = ()) -> str:
    """Describe all words in brief, or in full if they are few or named. Raises WsdError for an unknown name."""
    lines = list(_overview(findings))
    if not names and len(findings.words) > MOST_IN_FULL:
        lines += ["", *_table(findings.words)]
        return "\n".join(map(printable, lines))
    words = list(_named(findings.words, names)) if names else findings.words
    for word in words:
        lines += ["", *_in_full(word)]
    if any(sense.clues or sense.guesses for word in words for sense in word.senses):
        lines += ["", *HOW_TO_READ]
    return "\n".join(map(printable, lines))


def _named(words: list[Expert], names: Sequence[str]) -> Iterator[Expert]:
    for name in names:
        found = [word for word in words if name.casefold() in (word.name.casefold(), word.lemma.casefold())]
        if not found:
            raise WsdError(f"the model has no word {name!r}; its words have names such as {words[0].name!r}")
        yield from found


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _accuracy(validated: int, right: int, most_frequent: int) -> str:
    return (
        f"Cross-validated accuracy {right / validated:.1%} ({right:,} of {validated:,} held-out examples); "
        f"the most frequent sense gets {most_frequent / validated:.1%}"
    )


def _overview(findings: Findings) -> Iterator[str]:
    total = findings.total
    senses = sum(len(word.senses) for word in findings.words)
    line = f"Method {findings.method}: {_counted(len(findings.words), 'word')} and {_counted(senses, 'sense')}, "
    line += f"from {_counted(total('labeled'), 'labeled example')}"
    if total("pool"):
        line += f" and {total('added'):,} of {total('pool'):,} unlabeled ones"
    yield line
    if total("validated"):
        yield _accuracy(total("validated"), total("right"), total("most_frequent"))
    yield from findings.remarks


def _table(words: list[Expert]) -> Iterator[str]:
    best_labeled = sorted(words, key=lambda word: -word.labeled)[:MOST_LISTED]
    listed = sorted(best_labeled, key=lambda word: word.name)
    width = max(len("Word"), *(len(printable(word.name)) for word in listed))
    row = f"{{:{width}}} {{:>6}} {{:>8}} {{:>9}} {{:>14}}"
    if any(word.pool for word in words):
        row += " {:>7} {:>7}"
    yield row.format("Word", "Senses", "Labeled", "Accuracy", "Most frequent", "Pool", "Added")
    for word in listed:
        accuracy = f"{word.right / word.validated:.1%}" if word.validated else "-"
        baseline = f"{word.most_frequent / word.validated:.1%}" if word.validated else "-"
        pool = [f"{word.pool:,}", f"{word.added:,}"]
        yield row.format(printable(word.name), len(word.senses), f"{word.labeled:,}", accuracy, baseline, *pool)
    if len(words) > len(listed):
        yield f"... and {_counted(len(words) - len(listed), 'word')} with no more labeled examples than these"
    yield ""
    yield "For senses, confusions and typical features, add --word WORD or --html FILE."


def _in_full(word: Expert) -> Iterator[str]:
    yield f"{word.name}: {_counted(len(word.senses), 'sense')}, {_counted(word.labeled, 'labeled example')}"
    if word.validated:
        yield "  " + _accuracy(word.validated, word.right, word.most_frequent)
    if word.neighbors:
        yield f"  Goes by k = {word.neighbors} and {', '.join(word.selected)}"
    if word.pool:
        yield "  " + _pool(word)
    for number, (added, threshold, q) in enumerate(word.rounds, 1):
        yield f"    Round {number} added {added:,} at threshold {threshold:g}, for q = {q:g}"
    for sense in word.senses:
        yield f"  {sense.name}{_figures(sense)}"
        if sense.meaning:
            yield f"    Means: {sense.meaning}"
        for text, examples, out_of in sense.clues:
            yield f"      {text} ({examples:,} of {out_of:,})"
        for mistake in word.mistakes:
            if mistake.sense == sense.name:
                before, occurrence, after = mistake.quote
                context = f"{before[-SHOWN_CONTEXT:]}[[{occurrence}]]{after[:SHOWN_CONTEXT]}"
                yield f"    Taken for {mistake.guess} in: {context.strip()}"


def _pool(word: Expert) -> str:
    line = f"Learned from {word.added:,} of {_counted(word.pool, 'unlabeled example')}"
    if word.added and word.validated and word.right_with_no_pool is not None:
        line += f"; accuracy without them is {word.right_with_no_pool / word.validated:.1%}"
    if word.annotated is not None:
        line += f"; Lesk had a sense for {word.annotated:,}"
    return line


def _figures(sense: Sense) -> str:
    if sense.labeled is None:
        return ""
    text = f" - {sense.labeled:,} labeled"
    if sense.added:
        text += f", {sense.added:,} added"
    held_out = sum(sense.guesses.values())
    if held_out:
        text += f"; {sense.guesses.get(sense.name, 0):,} of {held_out:,} right"
    wrong = [f"{name} ({_counted(times, 'time')})" for name, times in sense.guesses.items() if name != sense.name]
    if wrong:
        text += f", taken for {', '.join(wrong[:MOST_CONFUSIONS])}"
    return text
