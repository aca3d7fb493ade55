"""The experiments of Kübler and Zhekova (2009) on Senseval-3: Tables 3 to 6, and accuracy by quality threshold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.evaluation import kuebler2009_figures as paper
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.kuebler2009_study import Outcome, Part, Study
from wsdgpu.evaluation.reporting import Beside, Report
from wsdgpu.learners.neighbors import Answers
from wsdgpu.training.filters import keep, nearest_distances
from wsdgpu_kernels.features.symbols import SYMBOLS

THRESHOLDS = {"mismatches": (0, 2, 4, 6, 8, 10, 12, 14), "weighted": (0, 0.25, 0.5, 0.75, 1, 1.5, 2)}
SELECTIONS = {False: "selected on training data", True: "oracle, selected on the test set"}


def reproduce(datasets: Datasets, report: Report, device: Device, settings: Settings) -> None:
    study = Study(datasets, device, settings)

    def filtered(**changes: Any) -> Callable[[Part], Answers]:
        return lambda part: part.rows.with_added(keep(part.rows, part.proposals, replace(settings, **changes)))

    matched = _threshold_as_in_paper(study)
    experiments = {
        "supervised": lambda part: part.rows.labeled,
        "unsupervised": lambda part: keep(part.rows, part.proposals, replace(settings, filter="none")),
        "all": filtered(filter="none"),
        "ratio": filtered(filter="ratio"),
        "quality": filtered(max_distance=matched),
        "quality, as printed": filtered(max_distance=paper.THRESHOLD),
        "quality, as printed, weighted": filtered(max_distance=paper.THRESHOLD, distance="weighted"),
    }
    outcomes = {
        oracle: {name: study.run(stored, oracle=oracle) for name, stored in experiments.items()}
        for oracle in SELECTIONS
    }
    report.note("# Kübler and Zhekova (2009)")
    report.note(
        "Accuracy in percent on the Senseval-3 test set, with the paper's figures in brackets. An oracle chooses "
        "features and k on that test set, as the paper seems to have done, and is no estimate of real accuracy."
    )
    _table_3(report, study)
    _table_4(report, study, outcomes)
    report.note(
        f"'quality' keeps examples with fewer than {matched} mismatches, the threshold that keeps most nearly the "
        f"paper's number. 'As printed' is the paper's threshold of {paper.THRESHOLD}."
    )
    systems = [(name, *(Beside(None, figure) for figure in figures)) for name, figures in paper.TABLE_5.items()]
    for oracle, label in SELECTIONS.items():
        systems.append((f"knn, {label}", *_beside(study, outcomes[oracle]["supervised"], paper.TABLE_4["supervised"])))
    report.table("table5", "Table 5: the best systems of Senseval-3", ["System", "Coarse", "Fine"], systems)
    for oracle in SELECTIONS:
        _table_6(report, study, outcomes[oracle], oracle)
    _thresholds(report, study, filtered)
    _lesk(report, study)


def _threshold_as_in_paper(study: Study) -> int:
    """The paper does not say what its distance counts, so go by how many examples it kept."""
    distances = np.concatenate([nearest_distances(part.rows, part.rows.pool, "mismatches") for part in study.parts])
    return min(range(SYMBOLS + 1), key=lambda limit: abs((distances < limit).sum() - paper.ADDED["quality"]))


def _beside(study: Study, outcome: Outcome, printed: Any, word: str | None = None) -> list[Beside]:
    return list(map(Beside, study.accuracy(outcome.answers, word), printed))


def _table_3(report: Report, study: Study) -> None:
    labeled, pooled = len(study.data.inventory.examples), len(study.data.pools.examples)
    counts = labeled, pooled - study.from_corpora, study.from_corpora, labeled + pooled, len(study.key)
    rows = [(name, Beside(ours, printed)) for ours, (name, printed) in zip(counts, paper.TABLE_3.items(), strict=True)]
    report.table("table3", "Table 3: examples", ["Source", "Examples"], rows)


def _table_4(report: Report, study: Study, outcomes: dict[bool, dict[str, Outcome]]) -> None:
    first = {name: word.senses[0] for word in study.words for name in study.tests[word.name]["id"].to_pylist()}
    rows = [["most frequent sense", None, *_beside(study, Outcome(first, {}), paper.MOST_FREQUENT), None, None]]
    for name in outcomes[False]:
        printed = paper.TABLE_4.get(name, (None, None))
        added = Beside(sum(outcomes[False][name].added.values()), paper.ADDED.get(name))
        rows.append([name, added, *(cell for one in outcomes.values() for cell in _beside(study, one[name], printed))])
    columns = ["Experiment", "Added", "Coarse", "Fine", "Oracle, coarse", "Oracle, fine"]
    report.table("table4", "Table 4: the five experiments", columns, rows)
    fine = {"the paper": {name: figures[1] for name, figures in paper.TABLE_4.items()}}
    for oracle, label in SELECTIONS.items():
        fine[label] = {name: study.accuracy(outcomes[oracle][name].answers)[1] for name in paper.TABLE_4}
    report.note("From best to worst at fine grain:")
    report.note("\n".join(f"- {label}: {_best_first(figures)}" for label, figures in fine.items()))
    report.data["added"] = {name: outcomes[False][name].added for name in ("all", "ratio", "quality")}


def _best_first(figures: dict[str, float]) -> str:
    levels = sorted(set(figures.values()), reverse=True)
    return " > ".join(" = ".join(name for name in figures if figures[name] == level) for level in levels)


def _table_6(report: Report, study: Study, outcomes: dict[str, Outcome], oracle: bool) -> None:
    rows = []
    for word in study.words:
        added, *printed = paper.TABLE_6.get(word.lemma, [None] * 5)
        if added or outcomes["quality"].added[word.name]:
            before = _beside(study, outcomes["supervised"], printed[:2], word.name)
            after = _beside(study, outcomes["quality"], printed[2:], word.name)
            rows.append([word.name, Beside(outcomes["quality"].added[word.name], added), *before, *after])
    columns = ["Word", "Added", "Baseline, coarse", "Baseline, fine", "Filtered, coarse", "Filtered, fine"]
    title = f"Table 6: words to which the quality filter adds examples ({SELECTIONS[oracle]})"
    report.table("table6" + "_oracle" * oracle, title, columns, rows)


def _thresholds(report: Report, study: Study, filtered: Callable[..., Callable[[Part], Answers]]) -> None:
    rows: list[list[Any]] = []
    with report.plot("thresholds", "Accuracy against the quality threshold", len(THRESHOLDS)) as panels:
        for axes, (distance, limits) in zip(panels, THRESHOLDS.items(), strict=True):
            for agreement, label in ((False, "the annotator's senses"), (True, "only where knn agrees")):
                for limit in limits:
                    outcome = study.run(filtered(distance=distance, max_distance=limit, agreement=agreement))
                    kept = sum(outcome.added.values())
                    rows.append(
                        [distance, f"{limit:g}", "yes" if agreement else "no", kept, *study.accuracy(outcome.answers)]
                    )
                axes.plot(limits, [row[-1] for row in rows[-len(limits) :]], marker="o", label=label)
            axes.set(xlabel=f"keep below this distance ({distance})", ylabel="fine accuracy (%)")
            axes.legend()
        columns = ["Distance", "Below", "Agreement", "Kept", "Coarse", "Fine"]
        report.table("thresholds", f"The quality filter's threshold ({SELECTIONS[False]})", columns, rows)


def _lesk(report: Report, study: Study) -> None:
    """With no training data: the candidates are all the senses in the task's dictionary."""
    answers: dict[str, dict[str, Any]] = {"Lesk": {}, "a random sense (expected)": {}, "the lowest sense number": {}}
    for word in study.words:
        test, candidates = study.tests[word.name], study.lesk.candidates(word.name, word.lemma, word.pos)
        if candidates:
            best = study.lesk.rank(candidates, study.lesk.context_of_examples(test)).order[:, 0]
            for name, place in zip(test["id"].to_pylist(), best, strict=True):
                choices = candidates[place].sense, [(one.sense, 1.0) for one in candidates], candidates[0].sense
                for given, choice in zip(answers.values(), choices, strict=True):
                    given[name] = choice
    rows = [(name, *study.accuracy(given)) for name, given in answers.items()]
    report.table("lesk", "The annotator on the test set", ["Choice", "Coarse", "Fine"], rows)
