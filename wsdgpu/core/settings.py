"""Everything that decides what training learns. The defaults come from cross-validation on training data."""

import math
import os
from collections.abc import Collection
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, NamedTuple

from wsdgpu.core.errors import WsdError

LINEAR_LEARNERS = ("nb", "maxent", "svm")
LEARNERS = (*LINEAR_LEARNERS, "knn")
SOLVERS = ("native", "sklearn", "cuml")
RULES = ("max", "min", "mean", "majority")
MOST_ROWS = 90_000  # of one word, labeled and unlabeled together
MOST_NEIGHBORS = 100
PAPERS_POOL_SIZE = 3000
BY_METHOD = -1  # stands for the method's own default


class MethodOptions(NamedTuple):
    """What a method needs of the settings. All else about it is in its module in `wsdgpu.training.methods`."""

    pool_size: int = PAPERS_POOL_SIZE  # the default
    needs_native_solver: bool = False


METHODS = {
    "nb": MethodOptions(),
    "maxent": MethodOptions(),
    "svm": MethodOptions(),
    "knn": MethodOptions(),
    "bootstrap": MethodOptions(),
    "knn-filter": MethodOptions(),
    "vectors": MethodOptions(pool_size=1000, needs_native_solver=True),
    "encoder": MethodOptions(pool_size=1000, needs_native_solver=True),
    "distill": MethodOptions(pool_size=1000, needs_native_solver=True),
}


def _setting(
    default: Any, help: str, *, choices: Collection[str] = (), least: float = 0, most: float = math.inf
) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "range": (least, most)})


@dataclass(frozen=True)
class Settings:
    """The options of `train`. Raises WsdError for a value that is not among the choices or is out of range."""

    method: str = _setting("vectors", "how to learn", choices=METHODS)
    seed: int = _setting(0, "decides the pools and the samples drawn from them")
    language: str = _setting(
        "auto",
        "a code such as en, es or ru; auto identifies it; neutral matches words only as the labeled data spells them",
    )
    pool_size: int = _setting(
        BY_METHOD,
        "unlabeled occurrences to sample for each word (default: 1000 for vectors and distill, otherwise 3000)",
        most=MOST_ROWS,
    )

    solver: str = _setting("native", "what fits naive Bayes, maxent and the SVM", choices=SOLVERS)
    smoothing: float = _setting(0.1, "what naive Bayes adds to each count", least=1e-6, most=1e6)
    maxent_c: float = _setting(10.0, "maxent's inverse penalty", least=1e-6, most=1e4)
    svm_c: float = _setting(0.2, "the SVM's inverse penalty", least=1e-6, most=1e4)
    tolerance: float = _setting(0.05, "the native solver stops once steps move scores by less, on average", least=1e-6)

    committee: tuple[str, ...] = _setting(LINEAR_LEARNERS, "the learners that label the pool", choices=LEARNERS)
    committee_rule: str = _setting("mean", "how their outputs are combined", choices=RULES)
    thresholds: tuple[float, ...] = _setting((0.5, 0.6, 0.7, 0.8, 0.9), "the paper's set of alphas", most=1)
    resize: bool = _setting(True, "keep the original distribution of senses")
    resize_tolerance: float = _setting(0.01, "the paper's delta", most=1)
    sample_size: int = _setting(500, "the paper's M: examples drawn in each round; 0 draws the whole pool")
    stop_rule: bool = _setting(True, "stop a word when a round does not raise DataEvaluate's q")
    max_rounds: int = _setting(100, "the paper's K", most=1000)
    final: str = _setting("two", "which rounds' classifiers make the final one", choices=("last", "two", "all"))
    final_learner: str = _setting("nb", "the paper's A*", choices=LINEAR_LEARNERS)
    final_rule: str = _setting("max", "how those classifiers are combined", choices=RULES)

    neighbors: tuple[int, ...] = _setting((1, 3, 5), "the values of k that knn tries", least=1, most=MOST_NEIGHBORS)
    selection: str = _setting("both", "how knn selects features", choices=("both", "forward", "backward", "none"))
    filter: str = _setting(
        "auto",
        "which annotated examples to keep; auto is quality for knn-filter and otherwise none",
        choices=("auto", "quality", "ratio", "none"),
    )
    filter_learner: str = _setting("knn", "what learns from the labeled and the kept examples", choices=LEARNERS)
    distance: str = _setting("mismatches", "what the quality filter measures", choices=("mismatches", "weighted"))
    max_distance: float = _setting(2.0, "it keeps examples that are nearer than this to a labeled one")
    max_added: int = _setting(6, "of those it keeps at most this many for each word, the nearest first; 0 keeps all")
    agreement: bool = _setting(False, "keep only examples to which supervised knn gives the same sense")
    wordnet_examples: bool = _setting(True, "add WordNet's example sentences to the pools of knn-filter")

    vectors: str = _setting(
        "auto", "word vectors: auto (ours, for English), learn (from the raw text), none, or a text file"
    )
    encoder: str = _setting("FacebookAI/roberta-base", "for encoder and distill: a Hugging Face name or a folder")
    pool_weight: float = _setting(
        0.003, "what an unlabeled example counts for in the method vectors", least=1e-6, most=1
    )
    teacher_weight: float = _setting(0.1, "what it counts for in distill", least=1e-6, most=1)

    def __post_init__(self) -> None:
        method = METHODS.get(self.method, MethodOptions())  # An unknown one is refused below.
        if self.pool_size == BY_METHOD:
            object.__setattr__(self, "pool_size", method.pool_size)
        if method.needs_native_solver and self.solver != "native":
            raise WsdError(
                f"the method {self.method} needs the native solver; {self.solver} serves nb, maxent, svm and bootstrap"
            )
        for setting in fields(self):
            value = getattr(self, setting.name)
            if isinstance(setting.default, tuple):
                values = (value,) if isinstance(value, str | int | float) else tuple(value)
                object.__setattr__(self, setting.name, values)
            else:
                values = (value,)
            _check(setting, values)

    def without_folders(self, *, keep_encoder: bool) -> "Settings":
        """Return these settings as a model stores them, where a local file or folder has only its own name.

        `keep_encoder` leaves the encoder's folder whole, for a model that must find it again in order to label.
        """
        encoder = self.encoder
        if os.path.isabs(encoder) and not keep_encoder:
            encoder = os.path.basename(encoder)
        return replace(self, vectors=os.path.basename(self.vectors), encoder=encoder)


def _check(setting: Field[Any], values: tuple[Any, ...]) -> None:
    choices = setting.metadata["choices"]
    least, most = setting.metadata["range"]
    if not values:
        raise WsdError(f"{setting.name} needs at least one value")
    for value in values:
        if choices and value not in choices:
            raise WsdError(f"{setting.name} cannot be {value!r}; choose from {', '.join(choices)}")
        if isinstance(value, int | float) and not least <= value <= most:
            raise WsdError(f"{setting.name} must be between {least:g} and {most:g}, not {value}")


_SELF_TRAINING = {"committee": ("nb",), "final": "last"}
# Table 2 of Le et al., as changes to the defaults.
PAPER_MODELS: dict[str, dict[str, Any]] = {
    "M0-0.9": {**_SELF_TRAINING, "resize": False, "thresholds": (0.9,)},
    "M0-0.5": {**_SELF_TRAINING, "resize": False, "thresholds": (0.5,)},
    "M1-0.9": {**_SELF_TRAINING, "thresholds": (0.9,)},
    "M1-0.5": {**_SELF_TRAINING, "thresholds": (0.5,)},
    "M2-single": _SELF_TRAINING,
    "M2-combined": {"final": "last"},
    "M3-two": {},
    "M3-all": {"final": "all"},
}
