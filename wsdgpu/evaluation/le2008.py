"""The experiments of Le et al. (2008): Tables 3 to 7 and Figures 2 and 3."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.errors import import_extra
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import RULES, Settings
from wsdgpu.evaluation import le2008_figures as paper
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.le2008_study import FIGURE_ROUNDS, Results, Study, error_rates
from wsdgpu.evaluation.reporting import Beside, Report

SEEDS = 5
TASKS = ("Senseval-2", "Senseval-3")
CHOSEN = "M3-two max"


def reproduce(datasets: Datasets, report: Report, device: Device, settings: Settings) -> None:
    samples, corpora, four_words = (
        (datasets.senseval2(), datasets.senseval3()),
        datasets.corpora(),
        datasets.four_words(),
    )
    import_extra("scipy.stats", "reproduce")
    seeds, tasks = range(settings.seed, settings.seed + SEEDS), []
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
    report.data["by_seed"] = {
        name: {model: task.accuracies(model) for model in task.credits} for name, task in zip(TASKS, tasks, strict=True)
    }
    _accuracy_tables(report, tasks)
    _table_6(report, tasks)
    rows = [
        (name, *(Beside(_mean(task.table_7[name]), figure) for task, figure in zip(tasks, printed, strict=True)))
        for name, printed in paper.TABLE_7.items()
    ]
    report.table("table7", f"Table 7: sizes and times ({device.name}, {device.description})", ["", *TASKS], rows, 2)
    report.note("Times cover everything from the examples' text on. Sampling the pools from the corpus is left out.")
    _figure_2(report, tasks)
    _figure_3(report, four_words, device, settings, seeds)


def _mean(values: Sequence[float]) -> float:
    return round(np.mean(values)) if isinstance(values[0], int) else float(np.mean(values))


def _accuracy_tables(report: Report, tasks: list[Results]) -> None:
    def beside(model: str, printed: Sequence[float]) -> list[Beside]:
        return [Beside(task.accuracies(model).mean(), figure) for task, figure in zip(tasks, printed, strict=True)]

    rows = [
        (model, *beside(model, printed)) for model, printed in {"nb": paper.SUPERVISED["nb"], **paper.TABLE_3}.items()
    ]
    report.table("table3", "Table 3: keeping the distribution, and choosing the threshold", ["Model", *TASKS], rows, 2)
    cells = {
        model: [beside(f"{model} {rule}", rules[rule]) for rule in RULES] for model, rules in paper.TABLE_4.items()
    }
    by_rule = [(task, model, *(cell[at] for cell in cells[model])) for at, task in enumerate(TASKS) for model in cells]
    report.table("table4", "Table 4: the final classifier", ["Task", "Model", *RULES], by_rule, 2)
    best = [Beside(*map(max, zip(*(cell[at] for cell in cells["M3-two"]), strict=True))) for at in range(len(TASKS))]
    rows = [(learner, *beside(learner, printed)) for learner, printed in paper.SUPERVISED.items()]
    rows += [(CHOSEN, *cells["M3-two"][RULES.index("max")]), ("M3-two, the rule that is best on the test set", *best)]
    report.table("table5", "Table 5: supervised learning and bootstrapping", ["Model", *TASKS], rows, 2)


def _table_6(report: Report, tasks: list[Results]) -> None:
    stats, rows = import_extra("scipy.stats", "reproduce"), []
    for at, task in enumerate(tasks):
        accuracies, credits = task.accuracies(CHOSEN), np.mean(task.credits[CHOSEN], axis=0)
        over_seeds = stats.ttest_1samp(accuracies, task.accuracies("maxent")[0]).pvalue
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
    by_word = [error_rates(path, device, settings, seeds) for path in files.values()]
    curves = report.data["figure3"] = {
        model: 100 * np.mean([rates[model] for rates in by_word], axis=0) for model in by_word[0]
    }
    with report.plot("figure3", f"Figure 3: added labels on {', '.join(files)}") as axes:
        rounds = range(1, FIGURE_ROUNDS + 1)
        for model, curve in curves.items():
            axes.plot(rounds, curve, marker="o", label=model)
        axes.set(xlabel="Round", xticks=rounds, ylabel="Percent wrong, of all added so far")
        axes.legend()
