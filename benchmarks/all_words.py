"""The built-in model on the all-words tasks and on a corpus, beside WordNet's first sense and NLTK's Lesk."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.harness import count_words, option_parser, print_table, run_command, start
from wsdgpu.core.choosing_device import usable_cores
from wsdgpu.core.device import Device
from wsdgpu.evaluation.scorer import score
from wsdgpu.formats.annotated.tagged_text import TaggedText, tagged_examples
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.labeled import read_tagged
from wsdgpu.labeling.api import label
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.lexicon.wordnet import WordNet, find_wordnet
from wsdgpu.models.loading import load_model

TASKS = {"semeval2007": "SemEval-2007", "senseval2": "Senseval-2", "senseval3": "Senseval-3"}
Answers = dict[str, str]


def from_given(texts: list[TaggedText], device: Device) -> Answers:
    records = Labeler(load_model(None), device).label_examples(tagged_examples(texts)).records
    return {record["doc"]: record["sense"] for record in records.to_pylist() if record["sense"]}


def from_raw_text(texts: list[TaggedText], device: Device) -> Answers:
    """An instance gets the sense of the record that starts where it does, whatever that record's word and end."""
    records = label([one.text for one in texts], device=device, gloss=False).to_pylist()
    senses = {(int(record["doc"]), record["start"]): record["sense"] for record in records}
    places = {one.id: (number, one.span[0]) for number, text in enumerate(texts) for one in text.instances}
    return {name: senses[place] for name, place in places.items() if place in senses}


def first_senses(texts: list[TaggedText], wordnet: WordNet) -> Answers:
    return {one.id: wordnet.senses_of(one.lemma, one.pos)[0].key for text in texts for one in text.instances}


class NltkLesk:
    def __init__(self, wordnet: Any, scratch: Path) -> None:
        import nltk

        shutil.copytree(find_wordnet(wordnet), scratch / "corpora" / "wordnet")
        nltk.data.path.insert(0, str(scratch))
        self.nltk, self.wordnet = nltk, nltk.corpus.reader.WordNetCorpusReader(str(scratch / "corpora/wordnet"), None)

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
    key = {one.id: one.senses for text in texts for one in text.instances}
    return 100 * score({name: [(sense, 1.0)] for name, sense in answers.items() if sense}, key).figures()["f1"]


def main() -> None:
    options = option_parser(__doc__ + " With --quick, only the development set is scored.").parse_args()
    datasets, devices = start(options)
    names = list(TASKS)[: 1 if options.quick else None]
    tasks = [read_tagged([text], key) for text, key in map(datasets.all_words, names)]
    corpus = datasets.corpora()[:1]
    texts = pa.concat_tables(read_documents(corpus))["text"].to_pylist()
    with tempfile.TemporaryDirectory() as folder:
        lesk, wordnet = NltkLesk(datasets.wordnet(), Path(folder)), WordNet(datasets.wordnet())
        systems = {
            "Built-in model, from the given lemmas and tags": lambda task: from_given(task, devices[-1]),
            "Built-in model, from raw text": lambda task: from_raw_text(task, devices[-1]),
            "WordNet's first sense": lambda task: first_senses(task, wordnet),
            "NLTK's Lesk": lesk.answers,
        }
        rows = ([name, *(f1(system(task), task) for task in tasks)] for name, system in systems.items())
        print_table(["F1", *map(TASKS.get, names)], rows)

        def speeds(slow: float) -> Iterator[list[Any]]:
            yield ["NLTK's Lesk, on a sample", "", slow, 1, ""]
            (sentence := Path(folder, "one.txt")).write_text("She left the bank to watch the play.")
            for device in devices:
                for glosses, more in (("", ["--no-gloss"]), (", with glosses", ["--wordnet", datasets.wordnet()])):
                    runs = [run_command("label", sentence, "--device", device.name, *more) for _ in range(3)]
                    yield [f"{device.name}: one sentence{glosses}", min(runs).seconds, "", "", min(runs).peak_megabytes]
                run = run_command(
                    "label", *corpus, "-o", Path(folder, "out.parquet"), "--device", device.name, "--no-gloss"
                )
                rate = (words := count_words(texts)) / run.seconds
                yield [f"{device.name}: {words:,} words to Parquet", run.seconds, rate, rate / slow, run.peak_megabytes]

        sample = [text[:2000] for text in texts[:: len(texts) // 150 + 1]]
        print_table(["Run", "Seconds", "Words a second", "Speed-up", "Peak, MB"], speeds(lesk.rate(sample, devices[0])))


if __name__ == "__main__":
    main()
