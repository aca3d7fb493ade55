"""The experiments of Kübler and Zhekova (2009) on Senseval-3: Tables 3 to 6, and accuracy by quality threshold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.evaluation import kuebler2009_figures as paper
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.kuebler2009_study import Experiment, Outcome, Study
from wsdgpu.evaluation.reporting import Beside, Report
from wsdgpu.evaluation.scorer import Answer
from wsdgpu.training.filters import keep

THRESHOLDS = {"mismatches": (0, 1, 2, 3, 4), "weighted": (0, 0.01, 0.1, 0.25, 0.5)}
SELECTIONS = {False: "selected on training data", True: "oracle, selected on the test set"}


def reproduce(datasets: Datasets, report: Report, device: Device, settings: Settings) -> None:
    """Run all the experiments, and add their tables and plots to the report."""
    study = Study(datasets, device, settings)
    unfiltered = replace(settings, filter="none")
    experiments: dict[str, Experiment] = {
        "supervised": lambda part, _: part.rows.labeled,
        "unsupervised": lambda part, _: keep(part.rows, part.proposals, unfiltered),
        "all": _filtered(unfiltered),
        "ratio": _filtered(settings, filter="ratio"),
        "quality": _filtered(settings, max_distance=paper.THRESHOLD, max_added=paper.MOST_ADDED),
        "quality, no limit": _filtered(settings, max_distance=paper.THRESHOLD, max_added=0),
        "quality, no limit, weighted": _filtered(
            settings, max_distance=paper.THRESHOLD, max_added=0, distance="weighted"
        ),
    }
    outcomes = {}
    for oracle in SELECTIONS:
        outcomes[oracle] = {name: study.run(one, oracle=oracle) for name, one in experiments.items()}
    report.note("# Kübler and Zhekova (2009)")
    report.note(
        "Accuracy in percent on the Senseval-3 test set, with the paper's figures in brackets. An oracle chooses "
        "features and k on that test set, as the paper seems to have done, and is no estimate of real accuracy."
    )
    _table_3(report, study)
    _table_4(report, study, outcomes)
    _table_5(report, study, outcomes)
    for oracle in SELECTIONS:
        _table_6(report, study, outcomes[oracle], oracle)
    _thresholds(report, study, settings)
    _lesk(report, study)


def _filtered(settings: Settings, **changes: Any) -> Experiment:
    """The experiment that stores the labeled rows, and those that pass a filter."""
    changed = replace(settings, **changes)
    return lambda part, supervised: part.rows.with_added(keep(part.rows, part.proposals, changed, supervised))


def _beside(ours: Sequence[float], printed: Sequence[float | None]) -> list[Beside]:
    return [Beside(*pair) for pair in zip(ours, printed, strict=True)]


def _table_3(report: Report, study: Study) -> None:
    labeled = len(study.data.inventory.examples)
    pooled = len(study.data.pools.examples)
    counts = [labeled, pooled - study.from_corpora, study.from_corpora, labeled + pooled, len(study.key)]
    cells = _beside(counts, list(paper.TABLE_3.values()))
    report.table("table3", "Table 3: examples", ["Source", "Examples"], zip(paper.TABLE_3, cells, strict=True))


def _table_4(report: Report, study: Study, outcomes: dict[bool, dict[str, Outcome]]) -> None:
    most_frequent = {}
    for word in study.words:
        most_frequent.update(dict.fromkeys(study.tests[word.name]["id"].to_pylist(), word.senses[0]))
    baseline = _beside(study.accuracy(most_frequent), paper.MOST_FREQUENT)
    rows = [["most frequent sense", None, *baseline, None, None, None]]
    for name in outcomes[False]:
        papers_name = name.partition(",")[0]
        row: list[Any] = [name]
        for oracle in SELECTIONS:
            outcome = outcomes[oracle][name]
            row.append(Beside(sum(outcome.added.values()), paper.ADDED.get(papers_name)))
            row += _beside(study.accuracy(outcome.answers), paper.TABLE_4[papers_name])
        rows.append(row)
    columns = ["Experiment", "Added", "Coarse", "Fine", "Oracle, added", "Oracle, coarse", "Oracle, fine"]
    report.table("table4", "Table 4: the five experiments", columns, rows)
    report.note(
        f"'quality' keeps the examples that differ from a labeled one in fewer than {paper.THRESHOLD} of the features "
        f"that the supervised experts selected, and of those at most {paper.MOST_ADDED} a word, as in the "
        "paper's Table 6. 'Weighted' sums the features' gain ratios instead, as TiMBL does."
    )
    fine = {"the paper": {name: figures[1] for name, figures in paper.TABLE_4.items()}}
    for oracle, label in SELECTIONS.items():
        fine[label] = {name: study.accuracy(outcomes[oracle][name].answers).fine for name in paper.TABLE_4}
    report.note("From best to worst at fine grain:")
    report.note("\n".join(f"- {label}: {_best_first(figures)}" for label, figures in fine.items()))
    report.data["added"] = {name: outcomes[False][name].added for name in ("all", "ratio", "quality")}


def _best_first(figures: dict[str, float]) -> str:
    """Such as "a > b = c"."""
    levels = []
    for level in sorted(set(figures.values()), reverse=True):
        levels.append(" = ".join(name for name in figures if figures[name] == level))
    return " > ".join(levels)


def _table_5(report: Report, study: Study, outcomes: dict[bool, dict[str, Outcome]]) -> None:
    rows = [[name, Beside(None, coarse), Beside(None, fine)] for name, (coarse, fine) in paper.TABLE_5.items()]
    for oracle, label in SELECTIONS.items():
        accuracy = study.accuracy(outcomes[oracle]["supervised"].answers)
        rows.append([f"knn, {label}", *_beside(accuracy, paper.TABLE_4["supervised"])])
    report.table("table5", "Table 5: the best systems of Senseval-3", ["System", "Coarse", "Fine"], rows)


def _table_6(report: Report, study: Study, outcomes: dict[str, Outcome], oracle: bool) -> None:
    """What a few added examples do to each word that the paper or we add any to."""
    rows = []
    changes = []  # in fine accuracy, for the paper's words
    for word in study.words:
        added, *printed = paper.TABLE_6.get(word.lemma, [None] * 5)
        ours_added = outcomes["quality"].added[word.name]
        before = study.accuracy(outcomes["supervised"].answers, word.name)
        after = study.accuracy(outcomes["quality"].answers, word.name)
        if added or ours_added:
            rows.append([word.name, Beside(ours_added, added), *_beside([*before, *after], printed)])
        if added:
            changes.append(after.fine - before.fine)
    columns = ["Word", "Added", "Baseline, coarse", "Baseline, fine", "Filtered, coarse", "Filtered, fine"]
    title = f"Table 6: words to which the quality filter adds examples ({SELECTIONS[oracle]})"
    report.table("table6_oracle" if oracle else "table6", title, columns, rows)
    printed_changes = [after - before for _, _, before, _, after in paper.TABLE_6.values()]
    report.note(f"Of the paper's words, at fine grain: {_tally(changes)} (in the paper, {_tally(printed_changes)}).")


def _tally(changes: list[float]) -> str:
    signs = np.sign(changes).tolist()
    return f"{signs.count(1)} gain, {signs.count(0)} stay and {signs.count(-1)} lose"


def _thresholds(report: Report, study: Study, settings: Settings) -> None:
    rows = []
    with report.plot("thresholds", "Accuracy against the quality threshold", len(THRESHOLDS)) as panels:
        for axes, (distance, limits) in zip(panels, THRESHOLDS.items(), strict=True):
            for agreement, label in ((False, "the annotator's senses"), (True, "only where knn agrees")):
                curve = []
                for limit in limits:
                    changes = {"distance": distance, "max_distance": limit, "agreement": agreement}
                    outcome = study.run(_filtered(settings, max_added=0, **changes))
                    accuracy = study.accuracy(outcome.answers)
                    kept = sum(outcome.added.values())
                    rows.append([distance, f"{limit:g}", "yes" if agreement else "no", kept, *accuracy])
                    curve.append(accuracy.fine)
                axes.plot(limits, curve, marker="o", label=label)
            axes.set(xlabel=f"keep below this distance ({distance})", ylabel="fine accuracy (%)")
            axes.legend()
        columns = ["Distance", "Below", "Agreement", "Kept", "Coarse", "Fine"]
        report.table(
            "thresholds", f"The quality filter's threshold, with no limit a word ({SELECTIONS[False]})", columns, rows
        )


def _lesk(report: Report, study: Study) -> None:
    """The annotator with no training data: the candidates are all the senses in the task's dictionary."""
    by_lesk: dict[str, Answer] = {}
    by_chance: dict[str, Answer] = {}
    by_number: dict[str, Answer] = {}
    for word in study.words:
        test = study.tests[word.name]
        candidates = study.lesk.candidates(word.name, word.lemma, word.pos)
        if not candidates:
            continue
        ranking = study.lesk.rank(candidates, study.lesk.context_of_examples(test))
        for name, best in zip(test["id"].to_pylist(), ranking.order[:, 0], strict=True):
            by_lesk[name] = candidates[best].sense
            by_chance[name] = [(candidate.sense, 1.0) for candidate in candidates]
            by_number[name] = candidates[0].sense
    choices = {"Lesk": by_lesk, "a random sense (expected)": by_chance, "the lowest sense number": by_number}
    rows = [(name, *study.accuracy(answers)) for name, answers in choices.items()]
    report.table("lesk", "The annotator on the test set", ["Choice", "Coarse", "Fine"], rows)
