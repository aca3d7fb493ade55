"""Making corpora, and reading them into plain Python."""

import random

from wsdgpu.formats.corpus import Reader, ReadOptions, read_documents
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.formats.tables.labeled_table import Columns


def read(inputs, batch_bytes=2 << 20, **options):
    """The rows and the losses."""
    losses = []
    batches = read_documents(inputs, ReadOptions(**options), batch_bytes=batch_bytes, on_loss=losses.append)
    return [row for batch in batches for row in batch.to_pylist()], losses


def instances(inputs, **columns):
    """The examples that `label` takes from files that name their own target words, and the losses."""
    losses = []
    targets = Columns(**columns)
    sources = find_sources(inputs)
    reader = Reader.for_sources(sources, ReadOptions(text_column=targets.text, id_column=targets.id), targets)
    batches = reader.batches(sources, 1 << 20, losses.append)
    return [row for batch in batches if not is_documents(batch) for row in batch.to_pylist()], losses


def whole_documents(rows):
    """Put documents together again from the parts that their pieces own."""
    documents = {}
    for row in rows:
        owned = row["text"].encode()[row["own_start"] : row["own_end"]].decode()
        documents[row["doc"]] = documents.get(row["doc"], "") + owned
    return documents


def texts(inputs, **options):
    rows, losses = read(inputs, **options)
    assert not losses
    return list(whole_documents(rows).values())


def prose(seed, sentences):
    """Varied sentences about banks and plants, with awkward characters and line ends."""
    rng = random.Random(seed)
    openings = ["The", "Our", "A café by the", "👩‍👩‍👧 The", "Zoe\u0308 saw the", "Near the river, the"]
    nouns = ["bank", "plant", "banks", "Plants", "town"]
    verbs = ["lent money to", "flooded", "grew leaves near", "hired workers for", "closed"]
    objects = ["the river", "a loan office", "the garden", "the factory", "another bank"]
    endings = [". ", ".\r\n", "!\n\n", ", and\n  ", "… "]
    parts = [openings, [" "], nouns, [" "], verbs, [" "], objects, endings]
    return "".join(rng.choice(part) for _ in range(sentences) for part in parts)
