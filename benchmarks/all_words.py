"""The built-in model on the all-words tasks and on a corpus, beside WordNet's first sense and NLTK's Lesk.

It reports F1 from the given lemmas and tags and from raw text, the calibration error from raw text, the share of the
words in people's names that get a common word's sense, and speed.
"""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import count_words, option_parser, print_table, run_command, start
from scripts.finder.answers import AnnotatedText, read_names
from scripts.finder.sense_kinds import INSTANCE_OF
from wsdgpu.core.choosing_device import usable_cores
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.scorer import score
from wsdgpu.formats.annotated.tagged_text import TaggedText, tagged_examples
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.labeled import read_tagged
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS
from wsdgpu.labeling.api import label
from wsdgpu.labeling.frames import label_frame
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.finder_weights import FinderWeights
from wsdgpu.lexicon.wordnet import WordNet, find_wordnet
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.loading import load_model
from wsdgpu_kernels.lexicon.lexemes import PERSON

TASKS = {"semeval2007": "SemEval-2007", "senseval2": "Senseval-2", "senseval3": "Senseval-3"}
# The sense model and the finder were developed on every seventh text of SemCor, and the finder also on NAMES_DEV.
HOLD_OUT = 7
NAMES_DEV, NAMES_TEST = "names/en_ewt-ud-dev.iob2", "names/en_ewt-ud-test.iob2"
CALIBRATION_BINS = 10
Answers = dict[str, str]
Record = dict[str, Any]


def from_given(texts: list[TaggedText], device: Device, **options: Any) -> Answers:
    """Answer the instances from their given spans, lemmas and tags. `options` are those of `LabelOptions`."""
    labeler = Labeler(load_model(None), device, LabelOptions(gloss=False, **options))
    records = labeler.label_examples(tagged_examples(texts)).records
    return {record["doc"]: record["sense"] for record in records.to_pylist() if record["sense"]}


def from_raw_text(texts: list[TaggedText], device: Device, **options: Any) -> Answers:
    """Answer the instances from the bare text. `options` are those of `LabelOptions`."""
    return raw_answers(texts, raw_records([one.text for one in texts], device, **options))


def raw_records(texts: list[str], device: Device, finder: Path | None = None, **options: Any) -> list[list[Record]]:
    """Return the records of each text. `finder` names a file of weights to use in place of the shipped ones."""
    model = AllWordsModel.built_in()
    labeler = Labeler(model, device, LabelOptions(gloss=False, **options))
    if finder:
        labeler.vocabulary.finder = Finder(labeler.pipeline, model.index, FinderWeights.load(finder))
    by_text: list[list[Record]] = [[] for _ in texts]
    for record in label_frame(labeler, texts, columns=DEFAULT_COLUMNS, carry=(), targets=False).to_pylist():
        by_text[int(record["doc"])].append(record)
    return by_text


def raw_answers(texts: list[TaggedText], records: list[list[Record]]) -> Answers:
    """An instance gets the sense of the record that starts where it does, whatever that record's word and end."""
    answers = {}
    for text, own_records in zip(texts, records, strict=True):
        sense_at = {record["start"]: record["sense"] for record in own_records}
        answers |= {one.id: sense_at[one.span[0]] for one in text.instances if one.span[0] in sense_at}
    return answers


def calibration_error(texts: list[TaggedText], records: list[list[Record]]) -> float:
    """Return the expected calibration error of every record that overlaps an instance.

    A record is right only if it starts with an instance and has its sense, and so its phrase and part of speech too.
    """
    probabilities = []
    is_right = []
    for text, own_records in zip(texts, records, strict=True):
        in_instance = {place for one in text.instances for place in range(*one.span)}
        senses_at = {one.span[0]: one.senses for one in text.instances}
        for record in own_records:
            if not in_instance.isdisjoint(range(record["start"], record["end"])):
                probabilities.append(record["probability"])
                is_right.append(record["sense"] in senses_at.get(record["start"], ()))
    bins = np.minimum(np.array(probabilities) * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, np.subtract(probabilities, is_right))).sum() / len(bins))


def common_senses_in_names(texts: list[AnnotatedText], records: list[list[Record]], wordnet: WordNet) -> float:
    """Return the percentage of the words in people's names that lie in a record whose sense is no individual."""
    is_common = []
    for text, own_records in zip(texts, records, strict=True):
        in_common_record = set()
        for record in own_records:
            pointers = wordnet.synsets[wordnet.senses[record["sense"]].synset].pointers
            if not any(symbol == INSTANCE_OF for symbol, _ in pointers):
                in_common_record.update(range(record["start"], record["end"]))
        encoded = text.text.encode()
        for name in (unit for unit in text.units if unit.readings == 1 << PERSON):
            start = len(encoded[: name.start].decode())
            for word in re.finditer(r"\w+", encoded[name.start : name.end].decode()):
                is_common.append(start + word.start() in in_common_record)
    return 100 * float(np.mean(is_common))


def first_senses(texts: list[TaggedText], wordnet: WordNet) -> Answers:
    """Answer each instance with WordNet's first sense of its given lemma and part of speech."""
    instances = (one for text in texts for one in text.instances)
    return {one.id: sense.key for one in instances for sense in wordnet.senses_of(one.lemma, one.pos)[:1]}


class NltkLesk:
    """NLTK's Lesk algorithm, over a copy of WordNet in a scratch folder."""

    def __init__(self, wordnet: Any, scratch: Path) -> None:
        import nltk

        shutil.copytree(find_wordnet(wordnet), scratch / "corpora" / "wordnet")
        nltk.data.path.insert(0, str(scratch))
        self.nltk = nltk
        self.wordnet = nltk.corpus.reader.WordNetCorpusReader(str(scratch / "corpora/wordnet"), None)

    def sense(self, sentence: list[str], lemma: str, pos: str) -> str | None:
        lemmas = {one.synset(): one for one in self.wordnet.lemmas(lemma.replace(" ", "_"), pos)}
        return lemmas[self.nltk.wsd.lesk(sentence, lemma, synsets=list(lemmas))].key() if lemmas else None

    def answers(self, texts: list[TaggedText]) -> Answers:
        found = {}
        for text in texts:
            for one in text.instances:
                start = max(edge for edge in text.sentence_starts if edge <= one.span[0])
                stop = min(edge for edge in [*text.sentence_starts, len(text.text)] if edge > start)
                found[one.id] = self.sense(self.nltk.wordpunct_tokenize(text.text[start:stop]), one.lemma, one.pos)
        return found

    def rate(self, texts: list[str], device: Device) -> float:
        """It gets our sentences, lemmas and tags for nothing, a warm cache, and credit for using all cores."""
        records = label(texts, sentence=True, gloss=False, device=device).to_pylist()
        jobs = [(self.nltk.wordpunct_tokenize(one["sentence"]), one["lemma"], one["pos"]) for one in records]
        for _ in range(2):
            began = time.perf_counter()
            for job in jobs:
                self.sense(*job)
        return usable_cores() * count_words(texts) / (time.perf_counter() - began)


def f1(answers: Answers, texts: list[TaggedText]) -> float:
    """Return the F1 of some answers, in percent."""
    key = {one.id: one.senses for text in texts for one in text.instances}
    return 100 * score({name: [(sense, 1.0)] for name, sense in answers.items() if sense}, key).figures()["f1"]


def accuracy_rows(tasks: list[list[TaggedText]], device: Device, finder: Path | None) -> Iterator[list[Any]]:
    """Give the built-in model's rows, with a column for each task."""
    yield ["F1, from the given lemmas and tags", *(f1(from_given(task, device), task) for task in tasks)]
    labeled = [(task, raw_records([one.text for one in task], device, finder)) for task in tasks]
    yield ["F1, from raw text", *(f1(raw_answers(task, records), task) for task, records in labeled)]
    yield ["Calibration error, from raw text", *(f"{calibration_error(*pair):.3f}" for pair in labeled)]


def speed_rows(datasets: Datasets, devices: list[Device], lesk: NltkLesk, folder: Path) -> Iterator[list[Any]]:
    """Time whole commands on one sentence and on a corpus, beside NLTK's Lesk."""
    corpus = datasets.corpora()[:1]
    texts = pa.concat_tables(read_documents(corpus))["text"].to_pylist()
    words = count_words(texts)
    sample = [text[:2000] for text in texts[:: len(texts) // 150 + 1]]
    lesk_rate = lesk.rate(sample, devices[0])
    yield ["NLTK's Lesk, on a sample", "", lesk_rate, 1, ""]
    sentence = folder / "one.txt"
    sentence.write_text("She left the bank to watch the play.")
    for device in devices:
        for glosses, more in (("", ["--no-gloss"]), (", with glosses", ["--wordnet", datasets.wordnet()])):
            run = min(run_command("label", sentence, "--device", device.name, *more) for _ in range(3))
            yield [f"{device.name}: one sentence{glosses}", run.seconds, "", "", run.peak_megabytes]
        run = run_command("label", *corpus, "-o", folder / "out.parquet", "--device", device.name, "--no-gloss")
        rate = words / run.seconds
        yield [f"{device.name}: {words:,} words to Parquet", run.seconds, rate, rate / lesk_rate, run.peak_megabytes]


def main() -> None:
    parser = option_parser(__doc__ + "With --quick, only SemEval-2007 and the development names are scored.")
    parser.add_argument("--development", action="store_true", help="score only the development sets, and time nothing")
    parser.add_argument("--no-speed", action="store_true", help="time nothing")
    parser.add_argument("--finder", type=Path, metavar="FILE", help="from `python -m scripts.finder --hold-out 7`")
    options = parser.parse_args()
    datasets, devices = start(options)
    device = devices[-1]
    skips_test_sets = options.quick or options.development
    tasks = {}
    for task in list(TASKS)[: 1 if skips_test_sets else None]:
        text, key = datasets.all_words(task)
        tasks[TASKS[task]] = read_tagged([text], key)
    if options.development:
        semcor = read_tagged([datasets.root / "semcor"], None)
        tasks["SemCor, which the shipped weights have seen"] = semcor[HOLD_OUT - 1 :: HOLD_OUT]
    wordnet = WordNet(datasets.wordnet())
    print_table(["Built-in model", *tasks], accuracy_rows(list(tasks.values()), device, options.finder))

    names_file = NAMES_DEV if skips_test_sets else NAMES_TEST
    names = read_names(datasets.root / names_file)
    if options.finder and skips_test_sets:
        names = names[HOLD_OUT - 1 :: HOLD_OUT]
    records = raw_records([one.text for one in names], device, options.finder)
    share = common_senses_in_names(names, records, wordnet)
    print_table(["Names", "Words in people's names with a common word's sense, %"], [[names_file, share]])
    if options.development:
        return
    with tempfile.TemporaryDirectory() as folder:
        lesk = NltkLesk(datasets.wordnet(), Path(folder))
        baselines = {"WordNet's first sense": partial(first_senses, wordnet=wordnet), "NLTK's Lesk": lesk.answers}
        rows = ([name, *(f1(system(task), task) for task in tasks.values())] for name, system in baselines.items())
        print_table(["F1, from the given lemmas and tags", *tasks], rows)
        if not options.no_speed:
            columns = ["Run", "Seconds", "Words a second", "Speed-up", "Peak, MB"]
            print_table(columns, speed_rows(datasets, devices, lesk, Path(folder)))


if __name__ == "__main__":
    main()
