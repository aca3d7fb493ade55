"""`wsdgpu.train`: from the user's inputs to a model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.learners.estimators import check_solver
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.trained import Model
from wsdgpu.text.pipeline import ENGLISH
from wsdgpu.training.annotation import lesk_proposals
from wsdgpu.training.extra_examples import read_sentences
from wsdgpu.training.gathering import Reading, gather_training_set, with_sentences
from wsdgpu.training.methods import METHODS
from wsdgpu.training.trainer import train_model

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
    device: AnyDevice = "auto",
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
    device = open_device(device)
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
