"""The functions that `import wsdgpu` offers."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.arrays import strings
from wsdgpu.device import Device, open_device
from wsdgpu.errors import WsdError
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_sources import choose_vectors
from wsdgpu.formats.batches import gather
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.corpus_parquet import column_positions
from wsdgpu.formats.corpus_rows import Rows, row_documents
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.labeled_table import DEFAULT_COLUMNS, Columns, examples_from_table
from wsdgpu.formats.losses import OnLoss, refuse
from wsdgpu.formats.pieces import PIECE_BYTES
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.sources import find_sources
from wsdgpu.frames import label_frame, to_arrow
from wsdgpu.inventory import choose_pipeline, take_inventory
from wsdgpu.labeling.labeler import Labeler, LabelOptions
from wsdgpu.learners.estimators import check_solver
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.methods import METHODS
from wsdgpu.model import Model
from wsdgpu.progress import progress_bar
from wsdgpu.schemas import EXAMPLES
from wsdgpu.semi.annotation import lesk_proposals
from wsdgpu.semi.extra_examples import joined, read_sentences
from wsdgpu.semi.pools import Pools, collect_pools
from wsdgpu.settings import Settings
from wsdgpu.stopwatch import Stopwatch
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training import TrainingSet, train_model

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
    device = _opened(device)
    check_solver(chosen, device)
    with watch.stage("read"):
        if _are_paths(labeled):
            table = read_examples(labeled, key=key, columns=columns, encoding=encoding)
        elif isinstance(labeled, pa.Table) and labeled.schema == EXAMPLES:
            table = labeled
        else:
            table = examples_from_table(to_arrow(labeled), columns, labeled=True)
        if not len(table):
            raise WsdError("there are no labeled examples")
        sentences = read_sentences(examples, columns.text, encoding)
        entries = read_dictionary(dictionary, encoding) if dictionary else []
        lexicon = WordNet(wordnet) if METHODS[chosen.method].uses_lesk else None
        if not lexicon and (wordnet or dictionary):
            log.warning("The method %s has no Lesk annotator, so WordNet and the dictionary go unused", chosen.method)
        encoder = Encoder(chosen.encoder, device, keep_on_disk=True) if METHODS[chosen.method].uses_encoder else None
        data = gather_training_set(table, unlabeled, exclude, chosen, device, columns, encoding, on_loss)
        if lexicon and chosen.wordnet_examples and data.pipeline.name == ENGLISH:
            sentences += lexicon.examples
        data = with_sentences(data, sentences, exclude, chosen, columns, encoding)
    if lexicon:
        with watch.stage("annotate"):
            lesk = Lesk(data.pipeline, lexicon, entries)
            data = replace(data, proposals=lesk_proposals(lesk, data.inventory.words, data.pools))
    if METHODS[chosen.method].uses_vectors:
        with watch.stage("features"):
            options = ReadOptions(encoding=encoding or "utf-8", text_column=columns.text)
            corpus = _texts(unlabeled, options, None, device, (lambda _: None) if on_loss else refuse)  # told once
            data = replace(
                data, dense=DenseFeatures(device, choose_vectors(chosen.vectors, data.pipeline, corpus), encoder)
            )
    return train_model(data, chosen, watch)


def gather_training_set(
    examples: pa.Table,
    unlabeled: Any,
    exclude: Any,
    settings: Settings,
    device: Device,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    on_loss: OnLoss | None = None,
) -> TrainingSet:
    """Find the words of some EXAMPLES, and sample their pools."""
    pipeline = Pipeline(choose_pipeline(examples, settings.language), device)
    inventory = take_inventory(pipeline, examples)
    pools = Pools.empty(inventory)
    if not (_are_paths(unlabeled) and not unlabeled):
        if not METHODS[settings.method].uses_pool:
            log.warning(
                "The method %s learns from labeled examples alone, so the raw text is not read", settings.method
            )
        elif settings.pool_size:
            options = ReadOptions(encoding=encoding or "utf-8", text_column=columns.text)
            corpus = _texts(unlabeled, options, None, device, on_loss or refuse)
            excluded = _texts(exclude, options, columns, device, refuse)
            pools = collect_pools(pipeline, inventory, corpus, excluded, settings.pool_size, settings.seed)
    return TrainingSet(pipeline, inventory, pools)


def with_sentences(
    data: TrainingSet,
    sentences: Sequence[str],
    exclude: Any,
    settings: Settings,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
) -> TrainingSet:
    """Add example sentences, such as a dictionary's, to the pools. They do not compete with a corpus for room."""
    if sentences and not METHODS[settings.method].uses_pool:
        log.warning("The method %s learns from labeled examples alone, so no sentences are added", settings.method)
    elif sentences and settings.pool_size:
        device, options = data.pipeline.device, ReadOptions(encoding=encoding or "utf-8", text_column=columns.text)
        corpus = _texts(pa.table({columns.text: strings(sentences)}), options, None, device, refuse)
        excluded = _texts(exclude, options, columns, device, refuse)
        extra = collect_pools(data.pipeline, data.inventory, corpus, excluded, settings.pool_size, settings.seed)
        return replace(data, pools=joined(extra, data.pools))
    return data


def label(
    model: Model | str | os.PathLike[str],
    texts: Any,
    *,
    top: int = 0,
    sentence: bool = False,
    min_probability: float = 0.0,
    columns: Columns = DEFAULT_COLUMNS,
    carry: Sequence[str] = (),
    targets: bool = False,
    device: Device | str = "auto",
) -> Any:
    """Label a string, a list of strings or a data frame, and give the records as an Arrow table or a like frame.

    With `targets`, each row names the word to label, as the rows of a labeled table do.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    if (model, device) != _last.get("key"):
        _last.update(key=(model, device), labeler=Labeler(model, _opened(device)))
    labeler = _last["labeler"].with_options(LabelOptions(top, sentence, min_probability))
    return label_frame(labeler, texts, columns=columns, carry=carry, targets=targets)


# Putting a model on a device costs far more than labeling a sentence, and callers often label in a loop.
_last: dict[str, Any] = {}


def _opened(device: Device | str) -> Device:
    return open_device(device) if isinstance(device, str) else device


def _are_paths(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | list | tuple)


def _texts(
    source: Any, options: ReadOptions, targets: Columns | None, device: Device, on_loss: OnLoss
) -> Iterable[pa.Table]:
    if not _are_paths(source):
        table, none = to_arrow(source), pa.schema([])
        rows = Rows.from_table(np.arange(len(table)), table, column_positions(table.schema, options))
        return gather(row_documents(rows, rows.ids(""), none, PIECE_BYTES), none, device.batch_bytes)
    sources = find_sources(source) if source else []

    def read() -> Iterator[pa.Table]:
        with progress_bar("Sampling", sum(one.size or 0 for one in sources), "B") as bar:
            reader = Reader.for_sources(sources, options, targets)
            yield from reader.batches(sources, device.batch_bytes, on_loss, bar.update)

    return read()
