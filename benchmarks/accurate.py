"""The accurate model beside the fast one: F1 on the all-words tasks, calibration from raw text, and speed."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.all_words import TASKS, calibration_error, f1, from_given, raw_answers, raw_records
from benchmarks.harness import count_words, option_parser, print_table, run_command, start
from wsdgpu.core.device import Device
from wsdgpu.formats.annotated.tagged_text import TaggedText
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.labeled import read_tagged
from wsdgpu.labeling.api import label

MODELS = {"Fast": False, "Accurate": True}
# How much of the corpus is timed.
CPU_CHARACTERS = 200_000
GPU_CHARACTERS = 20_000_000
QUICK_CHARACTERS = 10_000
CHARACTERS_OF_A_DOCUMENT = 10_000


def accuracy_rows(tasks: list[list[TaggedText]], device: Device) -> Iterator[list[Any]]:
    """Yield three rows for each model, with a column for each task."""
    for name, accurate in MODELS.items():
        given = [f1(from_given(task, device, accurate=accurate), task) for task in tasks]
        yield [f"{name}: F1 from the given lemmas and tags", *given]
        raw = []
        errors = []
        for task in tasks:
            records = raw_records([one.text for one in task], device, accurate=accurate)
            raw.append(f1(raw_answers(task, records), task))
            errors.append(f"{calibration_error(task, records):.3f}")
        yield [f"{name}: F1 from raw text", *raw]
        yield [f"{name}: calibration error from raw text", *errors]


def speed_row(documents: list[str], characters: int, device: Device) -> list[Any]:
    """Time the accurate model on the starts of documents from all over a corpus, and as a command on one sentence."""
    step = max(len(documents) * CHARACTERS_OF_A_DOCUMENT // characters, 1)
    sample = [text[:CHARACTERS_OF_A_DOCUMENT] for text in documents[::step]]
    sentence = "She left the bank to watch the play."
    label(sentence, accurate=True, gloss=False, device=device)  # loads the encoder
    began = time.perf_counter()
    label(sample, accurate=True, gloss=False, device=device)
    rate = count_words(sample) / (time.perf_counter() - began)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "one.txt")
        path.write_text(sentence)
        run = run_command("label", path, "--accurate", "--no-gloss", "--device", device.name)
    return [device.name, count_words(sample), rate, run.seconds, run.peak_megabytes]


def main() -> None:
    """Print both tables."""
    options = option_parser(f"{__doc__} With --quick, only the development set is scored.").parse_args()
    datasets, devices = start(options)
    names = list(TASKS)[: 1 if options.quick else None]
    tasks = [read_tagged([text], key) for text, key in map(datasets.all_words, names)]
    print_table(["Model", *map(TASKS.get, names)], accuracy_rows(tasks, devices[-1]))

    documents = pa.concat_tables(read_documents(datasets.corpora()[:1]))["text"].to_pylist()
    rows = []
    for device in devices:
        characters = GPU_CHARACTERS if device.is_gpu else CPU_CHARACTERS
        rows.append(speed_row(documents, QUICK_CHARACTERS if options.quick else characters, device))
    print_table(["Accurate model", "Words", "Words a second", "One sentence as a command, s", "Its peak, MB"], rows)


if __name__ == "__main__":
    main()
