"""Labeling as users would do it without wsdgpu: spaCy's small model, the features of Le et al., and scikit-learn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import spacy
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

POS = {"NOUN": "n", "PROPN": "n", "VERB": "v", "ADJ": "a"}
# Few examples make the baseline quick to train, and no slower at labeling.
EXAMPLES_PER_WORD = 8


def features(token: Any) -> dict[str, int]:
    document, at = token.doc, token.i
    found = []
    for other in document[max(at - 50, 0) : at + 51]:
        if other.pos_ in POS and other.i != at:
            found += [f"{window} {other.lemma_}" for window in (5, 10, 50) if abs(other.i - at) <= window]
    near = [document[place] if 0 <= place < len(document) else None for place in range(at - 3, at + 4)]
    words = [one.lower_ if one else "" for one in near]
    found += [f"w{place} {word}" for place, word in enumerate(words)]
    found += [f"t{place} {one.tag_ if one else ''}" for place, one in enumerate(near)]
    found += [f"c{a} {' '.join(words[a:b])}" for a in range(4) for b in range(max(4, a + 2), a + 5)]
    found += [f"head {token.dep_} {token.head.lemma_}", *(f"{child.dep_} {child.lemma_}" for child in token.children)]
    return dict.fromkeys(found, 1)


class Baseline:
    def __init__(self, examples: pa.Table) -> None:
        self.nlp = spacy.load("en_core_web_sm", exclude=["ner"])
        by_word = defaultdict(list)
        for row in examples.to_pylist():
            by_word[row["lemma"], row["pos"]].append(row)
        self.experts = {}
        for word, rows in by_word.items():
            rows = rows[:EXAMPLES_PER_WORD]
            targets = []
            for row, document in zip(rows, self.nlp.pipe(row["text"] for row in rows), strict=True):
                start = len(row["text"].encode()[: row["start"]].decode())
                targets.append(features(document.char_span(start, start + 1, alignment_mode="expand")[0]))
            expert = make_pipeline(DictVectorizer(), MultinomialNB(alpha=0.1))
            self.experts[word] = expert.fit(targets, [row["senses"][0] for row in rows])

    def label(self, texts: Sequence[str], output: Path) -> None:
        found = defaultdict(list)
        for number, document in enumerate(self.nlp.pipe(texts, batch_size=16)):
            for token in document:
                if (word := (token.lemma_.lower(), POS.get(token.pos_))) in self.experts:
                    found[word].append(({"doc": number, "start": token.idx, "text": token.text}, features(token)))
        pq.write_table(pa.Table.from_pylist(list(self._records(found))), output)

    def _records(self, found: dict[Any, list[Any]]) -> Iterator[dict[str, Any]]:
        for word, pairs in found.items():
            expert = self.experts[word]
            for (record, _), row in zip(pairs, expert.predict_proba([pair[1] for pair in pairs]), strict=True):
                yield {**record, "sense": str(expert.classes_[row.argmax()]), "probability": row.max()}
