"""Write the table of synsets' offsets and interlingual ids. Run: python -m scripts.build_synset_ids DATA

DATA holds cili/ and wordnet-3.0/, which must be Princeton's or NLTK's copy, since Debian's has other offsets.
"""

import sys
from pathlib import Path

import numpy as np

from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.synset_ids import SHIPPED_FILE, SYNSET_TYPES


def main() -> None:
    data = Path(sys.argv[1])
    rows = [line.split() for line in (data / "cili/ili-map-pwn30.tab").read_text().splitlines()]
    if [ili for ili, _ in rows] != [f"i{number}" for number in range(1, len(rows) + 1)]:
        raise SystemExit("the interlingual ids are not numbered from 1 with no gap")
    place_of = {synset: place for place, (_, synset) in enumerate(rows)}
    synset_of = {}
    for line in (data / "wordnet-3.0/index.sense").read_text().splitlines():
        key, offset, *_ = line.split()
        synset_type = SYNSET_TYPES[int(key.partition("%")[2][0]) - 1]
        synset_of[key] = place_of[f"{offset}-{synset_type}"]
    np.savez_compressed(
        SHIPPED_FILE,
        offset_steps=np.diff([int(synset[:-2]) for _, synset in rows], prepend=0).astype(np.int32),
        types=np.array([SYNSET_TYPES.index(synset[-1]) for _, synset in rows], np.uint8),
        synsets=np.array([synset_of[key] for key in AllWordsModel.built_in().index.keys.to_pylist()], np.int32),
    )


if __name__ == "__main__":
    main()
