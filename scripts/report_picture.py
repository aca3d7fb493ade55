"""Make the README's picture of the corpus report, from part of the Open American National Corpus.

    python -m scripts.report_picture --data DIR

It needs the `test` extra, and Chromium on the path.
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

import wsdgpu
from tests.browsers import chromium

PICTURE = Path(__file__).parents[1] / "docs/images/corpus-report.png"
SCREEN = {"width": 1300, "height": 1160}
WORDS = """bank bar board book branch capital cell charge club coast company country court culture degree field figure
market model nature net note organ paper party plant power record school season site state stock table treatment"""
SHOWN_WORD = "plant.n"
BYTES_PER_GENRE = 2_000_000


def texts_by_genre(corpus: Path) -> pa.Table:
    """Draw some documents of each genre. A genre is a folder, such as written_1/fiction."""
    rows = []
    for genre in sorted(corpus.glob("*/*/")):
        paths = sorted(genre.rglob("*.txt"))
        random.Random(0).shuffle(paths)
        size = 0
        while paths and size < BYTES_PER_GENRE:
            path = paths.pop()
            size += path.stat().st_size
            text = path.read_text("utf-8", errors="replace")
            rows.append({"id": path.name, "text": text, "genre": genre.name.replace("_", " ")})
    return pa.Table.from_pylist(rows)


def main() -> None:
    """Label the texts, count the records, and take the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, metavar="DIR", help="has corpus-oanc and wordnet-3.0")
    data = parser.parse_args().data
    texts = texts_by_genre(data / "corpus-oanc")
    options = {"words": tuple(WORDS.split()), "pos": "n", "sentence": True, "wordnet": str(data / "wordnet-3.0")}
    with TemporaryDirectory() as folder, chromium() as browser:
        records = Path(folder, "oanc.parquet")
        report = Path(folder, "report.html")
        pq.write_table(wsdgpu.label(texts, carry=["genre"], **options), records)
        wsdgpu.count(records, "genre", output=report)
        page = browser.new_page(viewport=SCREEN)
        page.goto(f"{report.as_uri()}#{SHOWN_WORD}")
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
