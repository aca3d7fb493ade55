"""`wsdgpu.discover`: from raw text to a table of groups of uses, to be named."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wsdgpu.analysis.discovering import MOST_GROUPS, USUAL_GROUPS, USUAL_POOL
from wsdgpu.analysis.discovering.grouping import find_groups
from wsdgpu.analysis.suggesting.wanted_words import wanted_inventory, words_named
from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.core.settings import Settings
from wsdgpu.core.terminal import some_of
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.vector_sources import choose_vectors
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.streams.sources import is_nothing
from wsdgpu.formats.tables.frames import like
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.writers.groups import groups_table, write_groups
from wsdgpu.formats.writers.suggestions import output_to_fill_in
from wsdgpu.models.familiarity import NO_PROTOTYPES
from wsdgpu.models.loading import load_model
from wsdgpu.models.trained import Model
from wsdgpu.text.inventory import Inventory, choose_pipeline
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.gathering import Reading
from wsdgpu.training.job_size import core_seconds
from wsdgpu.training.pools import collect_pools
from wsdgpu.training.trainer import TrainingSet

log = logging.getLogger(__name__)


def discover(
    unlabeled: Any,
    words: Sequence[str] | str = (),
    *,
    model: Model | str | os.PathLike[str] | None = None,
    groups: int = USUAL_GROUPS,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    exclude: Any = (),
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    seed: int = Settings.seed,
    pool_size: int = USUAL_POOL,
    language: str = Settings.language,
    vectors: str = Settings.vectors,
    device: AnyDevice = "auto",
    on_loss: OnLoss | None = None,
) -> Any:
    """Sort the uses of each of `words` in the raw text `unlabeled` into at most `groups` groups.

    Give a table with a row for each group and its sense left empty, and write it to `output` too, if that is given.
    With a `model`, only the uses that fit none of its senses are grouped, by default for all its words. The other
    inputs are as for `train`.

    Raises WsdError for bad input, and if the raw text has none of the words.
    """
    names = [words] if isinstance(words, str) else list(words)
    if not 1 <= groups <= MOST_GROUPS:
        raise WsdError(f"the number of groups for each word must be between 1 and {MOST_GROUPS}, not {groups}")
    if is_nothing(unlabeled) or not pool_size or (model is None and not names):
        raise WsdError("discovering needs raw text, and a word or a model")
    if model is not None and (language, vectors) != (Settings.language, Settings.vectors):
        raise WsdError("a model brings its own language and word vectors, so --language and --vectors have no effect")
    inputs = [unlabeled, exclude, vectors, model]
    destination = None if output is None else output_to_fill_in(output, inputs, overwrite)
    settings = Settings(seed=seed, language=language, vectors=vectors, pool_size=pool_size)
    reading = Reading(columns, encoding, on_loss or refuse)
    known = None if model is None else _with_prototypes(model)

    no_examples = EXAMPLES.empty_table()
    word_count = len(names or known.words) if known else len(names)
    device = open_device(
        device, core_seconds=core_seconds(no_examples, reading.text_bytes(unlabeled), settings, word_count)
    )
    prototypes = None
    if known:
        pipeline = Pipeline(known.pipeline, device)
        inventory, prototypes = _known_words(pipeline, known, names)
        word_vectors = known.vectors
    else:
        pipeline = Pipeline(choose_pipeline(no_examples, language), device)
        inventory = wanted_inventory(pipeline, no_examples, names)
        vectors = reading.vector_source(vectors, pipeline, unlabeled)
        word_vectors = choose_vectors(vectors, pipeline, reading.texts(unlabeled, device))
    if word_vectors is None:
        raise WsdError("discovering needs word vectors. Give --vectors learn, or --vectors FILE")

    map_corpus = partial(reading.map_texts, unlabeled, device)
    pools = collect_pools(pipeline, inventory, map_corpus, reading.excluded(exclude, device), settings.pool_size, seed)
    _check_occurrences(inventory, np.diff(pools.first_example))
    data = TrainingSet(pipeline, inventory, pools, dense=DenseFeatures(device, word_vectors))
    by_word = find_groups(data, groups, settings, prototypes)
    table = groups_table([group for own in by_word.values() for group in own], columns)
    if destination:
        write_groups(destination, table)
    return like(unlabeled, table)


def _with_prototypes(model: Model | str | os.PathLike[str]) -> Model:
    loaded = load_model(model)
    if not isinstance(loaded, Model) or loaded.prototypes is None:
        raise WsdError(NO_PROTOTYPES)
    return loaded


def _known_words(pipeline: Pipeline, model: Model, names: list[str]) -> tuple[Inventory, list[np.ndarray]]:
    """The named words of a model, or else all, and the prototypes of each one's senses."""
    assert model.prototypes
    places = set() if names else set(range(len(model.words)))
    for name in names:
        found = words_named(pipeline, model.words, name)
        if not found:
            raise WsdError(f"the model has no word {name!r}. Leave the model out to discover that word's senses")
        places.update(found)
    first_sense = offsets_of(model.sense_counts)
    words = [model.words[at] for at in sorted(places)]
    prototypes = [model.prototypes.topics[first_sense[at] : first_sense[at + 1]] for at in sorted(places)]
    return Inventory(words, EXAMPLES.empty_table(), np.zeros(len(words) + 1, np.int64)), prototypes


def _check_occurrences(inventory: Inventory, pool_sizes: np.ndarray) -> None:
    missing = [word.name for word, size in zip(inventory.words, pool_sizes, strict=True) if not size]
    if len(missing) == len(inventory.words):
        raise WsdError(f"the raw text has no occurrence of {some_of(missing)}")
    if missing:
        log.warning("The raw text has no occurrence of %s", some_of(missing))
