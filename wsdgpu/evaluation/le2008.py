"""The experiments of Le et al. (2008): Tables 3 to 7 and Figures 2 and 3."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.errors import import_extra
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import RULES, Settings
from wsdgpu.evaluation import le2008_figures as paper
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.le2008_rounds import error_rates, extended
from wsdgpu.evaluation.le2008_study import Results, Study
from wsdgpu.evaluation.reporting import Beside, Report

SEEDS = 5
TASKS = ("Senseval-2", "Senseval-3")
CHOSEN = "M3-two max"  # the model that the paper recommends


def reproduce(datasets: Datasets, report: Report, device: Device, settings: Settings) -> None:
    """Run all the experiments, and add their tables and plots to the report."""
    # Whatever is missing is found before the long work.
    samples = datasets.senseval2(), datasets.senseval3()
    corpora = datasets.corpora()
    four_words = datasets.four_words()
    import_extra("scipy.stats", "reproduce")

    seeds = range(settings.seed, settings.seed + SEEDS)
    tasks = []
    with progress_bar("Experiments", len(samples) * SEEDS, "run") as bar:
        for sample in samples:
            study = Study(sample, corpora, device, settings)
            for seed in seeds:
                study.run(seed)
                bar.update()
            tasks.append(study.results)
    report.note("# Le et al. (2008)")
    report.note(
        f"Fine-grained accuracy in percent, as the mean of {SEEDS} seeds, with the paper's figures in brackets."
    )
    report.data["by_seed"] = {}
    for name, task in zip(TASKS, tasks, strict=True):
        report.data["by_seed"][name] = {model: task.accuracies(model) for model in task.credits}
    _table_3(report, tasks)
    _table_4(report, tasks)
    _table_5(report, tasks)
    _table_6(report, tasks)
    _table_7(report, tasks, device)
    _rounds(report, tasks, settings)
    _figure_2(report, tasks)
    _figure_3(report, four_words, device, settings, seeds)


def _beside(tasks: list[Results], model: str, printed: Sequence[float]) -> list[Beside]:
    """A model's mean accuracy and the paper's, for each task."""
    return [Beside(task.accuracies(model).mean(), figure) for task, figure in zip(tasks, printed, strict=True)]


def _table_3(report: Report, tasks: list[Results]) -> None:
    models = {"nb": paper.SUPERVISED["nb"], **paper.TABLE_3}
    rows = [(model, *_beside(tasks, model, printed)) for model, printed in models.items()]
    report.table("table3", "Table 3: keeping the distribution, and choosing the threshold", ["Model", *TASKS], rows, 2)


def _table_4(report: Report, tasks: list[Results]) -> None:
    rows = []
    for at, name in enumerate(TASKS):
        for model, printed in paper.TABLE_4.items():
            cells = [_beside(tasks, f"{model} {rule}", printed[rule])[at] for rule in RULES]
            rows.append((name, model, *cells))
    report.table("table4", "Table 4: the final classifier", ["Task", "Model", *RULES], rows, 2)


def _table_5(report: Report, tasks: list[Results]) -> None:
    rows = [(learner, *_beside(tasks, learner, printed)) for learner, printed in paper.SUPERVISED.items()]
    printed_by_rule = paper.TABLE_4["M3-two"]
    rows.append((CHOSEN, *_beside(tasks, CHOSEN, printed_by_rule["max"])))
    best = []
    for at, task in enumerate(tasks):
        ours = max(task.accuracies(f"M3-two {rule}").mean() for rule in RULES)
        theirs = max(printed_by_rule[rule][at] for rule in RULES)
        best.append(Beside(ours, theirs))
    rows.append(("M3-two, the rule that is best on the test set", *best))
    report.table("table5", "Table 5: supervised learning and bootstrapping", ["Model", *TASKS], rows, 2)


def _table_6(report: Report, tasks: list[Results]) -> None:
    stats = import_extra("scipy.stats", "reproduce")
    rows = []
    for at, task in enumerate(tasks):
        accuracies = task.accuracies(CHOSEN)
        over_seeds = stats.ttest_1samp(accuracies, task.accuracies("maxent")[0]).pvalue
        credits = np.mean(task.credits[CHOSEN], axis=0)
        paired = [float(stats.ttest_rel(credits, task.credits[other][0]).pvalue) for other in ("maxent", "nb")]
        accuracy = Beside(accuracies.mean(), paper.TABLE_6["accuracy"][at])
        rows.append((TASKS[at], accuracy, Beside(over_seeds, paper.TABLE_6["p"][at]), *paired))
    columns = [
        "Task",
        "Accuracy",
        "p over seeds, against maxent",
        "p over instances, against maxent",
        "p over instances, against nb",
    ]
    report.table("table6", f"Table 6: two-sided t-tests of {CHOSEN}", columns, rows, 2)
    report.note(
        "The paper's test, over seeds, shows only that the seed matters little. "
        "The paired test over instances asks whether the gain would hold on other sentences."
    )


def _table_7(report: Report, tasks: list[Results], device: Device) -> None:
    rows = []
    for name, printed in paper.TABLE_7.items():
        cells = []
        for task, figure in zip(tasks, printed, strict=True):
            mean = float(np.mean(task.table_7[name]))
            is_count = isinstance(task.table_7[name][0], int)
            cells.append(Beside(round(mean) if is_count else mean, figure))
        rows.append((name, *cells))
    report.table("table7", f"Table 7: sizes and times ({device.name}, {device.description})", ["", *TASKS], rows, 2)
    report.note("Times cover everything from the examples' text on. Sampling the pools from the corpus is left out.")


def _rounds(report: Report, tasks: list[Results], settings: Settings) -> None:
    """The paper's loop has no limit on its rounds. This shows how often ours is what stops a word."""
    rows = []
    for name, task in zip(TASKS, tasks, strict=True):
        for model, by_seed in task.rounds.items():
            rounds = np.concatenate(by_seed)
            at_limit = 100 * np.mean(rounds >= settings.max_rounds)
            rows.append((name, model, np.median(rounds), rounds.mean(), int(rounds.max()), at_limit))
    columns = ["Task", "Model", "Median", "Mean", "Most", f"Words at the limit of {settings.max_rounds}, %"]
    report.table("rounds", "The rounds that added examples to a word", columns, rows)


def _figure_2(report: Report, tasks: list[Results]) -> None:
    report.data["figure2"] = {}
    with report.plot("figure2", "Figure 2: the largest sense's share of a word's labeled set", len(tasks)) as panels:
        for name, task, axes in zip(TASKS, tasks, panels, strict=True):
            curves = {model: 100 * np.mean(by_seed, axis=0) for model, by_seed in task.largest_share.items()}
            report.data["figure2"][name] = curves
            for model, curve in curves.items():
                axes.plot(curve, marker="o", label=model)
            axes.set(title=name, xlabel="Round", ylabel="Percent, mean over words")
            axes.legend()


def _figure_3(report: Report, files: dict[str, Path], device: Device, settings: Settings, seeds: range) -> None:
    # By model: the error rate by round, for each word and seed that added anything.
    runs: dict[str, list[list[float]]] = defaultdict(list)
    for path in files.values():
        for model, by_seed in error_rates(path, device, settings, seeds).items():
            runs[model] += [rates for rates in by_seed if rates]
    report.data["figure3"] = {}
    rows = []
    with report.plot("figure3", f"Figure 3: added labels on {', '.join(files)}") as axes:
        for model, curves in runs.items():
            if not curves:
                continue
            rounds = [len(rates) for rates in curves]
            mean = 100 * np.mean([extended(rates, max(rounds)) for rates in curves], axis=0)
            report.data["figure3"][model] = mean
            rows.append((model, mean[0], mean[-1], np.mean(rounds)))
            axes.plot(range(1, len(mean) + 1), mean, marker=".", label=model)
        axes.set(xlabel="Round", ylabel="Percent wrong, of all added so far")
        axes.legend()
        columns = ["Model", "After the first round", "When every word has stopped", "Mean rounds"]
        report.table("figure3_ends", "Figure 3: the percentage of added labels that are wrong", columns, rows)
