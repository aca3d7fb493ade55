"""The Senseval scorer, at fine, mixed and coarse grain."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from wsdgpu.core.errors import WsdError

GRAINS = ("fine", "coarse", "mixed")
MAX_DEPTH = 100

type Answer = str | Sequence[tuple[str, float]]  # one sense, or senses with weights
SenseMap = Mapping[str, tuple[str, int]]  # a sense's parent, and how many senses the parent has under it


@dataclass(frozen=True)
class Score:
    """How well some answers match a key. An answer with weights can be partly correct, and partly attempted."""

    correct: float
    attempted: float
    total: int  # the key's instances
    unknown: int  # answers to ids that the key lacks
    credits: dict[str, float] = field(repr=False)  # for every id of the key, in its order; 0 if not attempted

    @property
    def precision(self) -> float:
        """The correct share of what was attempted."""
        return self.correct / self.attempted if self.attempted else 0.0

    @property
    def recall(self) -> float:
        """The correct share of the whole key, which is the accuracy if every instance was attempted."""
        return self.correct / self.total

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.correct / (self.attempted + self.total)

    def figures(self) -> dict[str, float]:
        """Return the counts and the three measures by name."""
        return {name: getattr(self, name) for name in ("correct", "attempted", "total", "precision", "recall", "f1")}


def score(
    answers: Mapping[str, Answer],
    key: Mapping[str, str | Collection[str]],
    sensemap: SenseMap | None = None,
    grain: str = "fine",
) -> Score:
    """Score answers against a key, both by instance id. Any one of an instance's gold senses is right.

    Raises WsdError if the grain needs a sense map that is not given, if no answer is to an instance of the key, or if
    a weight is negative or not finite.
    """
    if grain not in GRAINS:
        raise WsdError(f"the grain must be one of {', '.join(GRAINS)}, not {grain!r}")
    if grain != "fine" and sensemap is None:
        raise WsdError(f"{grain} grain needs a sense map (--sensemap)")
    if not answers or not key:
        raise WsdError("the key is empty" if answers else "there are no answers")
    matched = [identifier for identifier in answers if identifier in key]
    if not matched:
        raise WsdError(
            f"no answer is to an instance of the key: the answers have ids such as {next(iter(answers))!r}, "
            f"and the key has ids such as {next(iter(key))!r}"
        )
    credits = dict.fromkeys(key, 0.0)
    attempts = []
    for identifier in matched:
        gold = key[identifier]
        answer = answers[identifier]
        credit = _credits([gold] if isinstance(gold, str) else gold, sensemap or {}, grain)
        weighted = [(answer, 1.0)] if isinstance(answer, str) else answer
        if not all(0 <= weight < math.inf for _, weight in weighted):
            raise WsdError(f"the answer to {identifier!r} has a weight that is not a number from 0 up")
        mass = math.fsum(weight for _, weight in weighted)
        earned = math.fsum(weight * credit(sense) for sense, weight in weighted)
        credits[identifier] = earned / max(mass, 1.0)  # Weights that sum to less than 1 are a partial attempt.
        attempts.append(min(mass, 1.0))
    return Score(math.fsum(credits.values()), math.fsum(attempts), len(key), len(answers) - len(matched), credits)


def _credits(gold: Collection[str], sensemap: SenseMap, grain: str) -> Callable[[str], float]:
    """What each sense would earn against these gold senses."""
    right = set(gold)
    if grain == "fine":
        return lambda sense: sense in right
    lineages = [_lineage(sense, sensemap) for sense in sorted(right)]
    if grain == "coarse":
        roots = {lineage[-1][0] for lineage in lineages}
        return lambda sense: _lineage(sense, sensemap)[-1][0] in roots
    shares: defaultdict[str, float] = defaultdict(float)
    for ancestor, share in chain.from_iterable(lineages):
        shares[ancestor] += share

    def mixed_credit(sense: str) -> float:
        is_below_gold = any(ancestor in right for ancestor, _ in _lineage(sense, sensemap))
        return 1 if is_below_gold else min(shares[sense], 1)

    return mixed_credit


def _lineage(sense: str, sensemap: SenseMap) -> list[tuple[str, float]]:
    """A sense and its ancestors, each with the chance that it means this sense."""
    lineage = [(sense, 1.0)]
    while lineage[-1][0] in sensemap:
        if len(lineage) > MAX_DEPTH:
            raise WsdError(f"the sense map has a loop, or more than {MAX_DEPTH} levels, above {sense!r}")
        child, share = lineage[-1]
        parent, count = sensemap[child]
        lineage.append((parent, share / count))
    return lineage
