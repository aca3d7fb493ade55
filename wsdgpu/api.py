"""The functions that `import wsdgpu` offers."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from wsdgpu.device import Device, open_device
from wsdgpu.formats.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.losses import OnLoss, refuse
from wsdgpu.frames import label_frame
from wsdgpu.gathering import Reading, gather_training_set, with_sentences
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.learners.estimators import check_solver
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.loading import AnyModel, load_model
from wsdgpu.methods import METHODS
from wsdgpu.model import Model
from wsdgpu.semi.annotation import lesk_proposals
from wsdgpu.semi.extra_examples import read_sentences
from wsdgpu.settings import Settings
from wsdgpu.stopwatch import Stopwatch
from wsdgpu.text.pipeline import ENGLISH
from wsdgpu.training import train_model

log = logging.getLogger(__name__)


def train(
    labeled: Any,
    unlabeled: Any = (),
    *,
    key: str | os.PathLike[str] | None = None,
    exclude: Any = (),
    examples: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    wordnet: str | os.PathLike[str] | None = None,
    dictionary: str | os.PathLike[str] | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    device: Device | str = "auto",
    on_loss: OnLoss | None = None,
    stopwatch: Stopwatch | None = None,
    **settings: Any,
) -> Model:
    """Learn an expert for each word of `labeled`. Each input is a path, a list of paths or a data frame.

    `settings` are the fields of `Settings`. Raw text that cannot be read is an error, unless `on_loss` takes it.
    `examples` are files of sentences to add to the pools. `wordnet` and `dictionary` serve the Lesk annotator.
    """
    chosen, watch = Settings(**settings), stopwatch or Stopwatch()
    if os.path.isdir(chosen.encoder):  # The model may be used from another folder.
        chosen = replace(chosen, encoder=os.path.abspath(chosen.encoder))
    device = _opened(device)
    check_solver(chosen, device)
    reading = Reading(columns, encoding, on_loss or refuse)
    with watch.stage("read"):
        table = reading.examples(labeled, key)
        sentences = read_sentences(examples, columns.text, encoding)
        entries = read_dictionary(dictionary, encoding) if dictionary else []
        lexicon = WordNet(wordnet) if METHODS[chosen.method].uses_lesk else None
        if not lexicon and (wordnet or dictionary):
            log.warning("The method %s has no Lesk annotator, so WordNet and the dictionary go unused", chosen.method)
        data = gather_training_set(table, unlabeled, exclude, chosen, device, reading)
        if lexicon and chosen.wordnet_examples and data.pipeline.name == ENGLISH:
            sentences += lexicon.examples
        data = with_sentences(data, sentences, exclude, chosen, reading)
    if lexicon:
        with watch.stage("annotate"):
            lesk = Lesk(data.pipeline, lexicon, entries)
            data = replace(data, proposals=lesk_proposals(lesk, data.inventory.words, data.pools))
    return train_model(data, chosen, watch)


def label(
    texts: Any,
    model: AnyModel | str | os.PathLike[str] | None = None,
    *,
    columns: Columns = DEFAULT_COLUMNS,
    carry: Sequence[str] = (),
    targets: bool = False,
    device: Device | str = "auto",
    **options: Any,
) -> Any:
    """Label a string, a list of strings or a data frame, and give the records as an Arrow table or a like frame.

    With no model, the built-in one labels all words. With `targets`, each row names the word to label, as the rows of
    a labeled table do. `options` are the fields of `LabelOptions`.
    """
    labeler = _labeler(load_model(model), device, LabelOptions(**options))
    return label_frame(labeler, texts, columns=columns, carry=carry, targets=targets)


@lru_cache(maxsize=2)
def _labeler(model: AnyModel, device: Device | str, options: LabelOptions) -> Labeler:
    """Putting a model on a device costs far more than labeling a sentence, and callers often label in a loop."""
    return Labeler(model, _opened(device), options)


def _opened(device: Device | str) -> Device:
    return open_device(device) if isinstance(device, str) else device
