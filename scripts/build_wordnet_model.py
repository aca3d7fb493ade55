"""Rebuild the built-in model. Run: python -m scripts.build_wordnet_model DATA

DATA holds semcor/, wordnet-3.0/, corpus-oanc/ and corpus-wikipedia-2015/. Nearly all the time goes into encoding, which
a second run takes up where the first one stopped.
"""

import sys
from pathlib import Path

from wsdgpu.cli.main import main
from wsdgpu.models.all_words import BUILT_IN

data = Path(sys.argv[1])
# A quarter of the Wikipedia text keeps it from outweighing the other genres.
raw = "--unlabeled", data / "corpus-oanc", "--unlabeled", data / "corpus-wikipedia-2015/AA"
command = "train-all-words", data / "semcor", "--wordnet", data / "wordnet-3.0", *raw, "-o", BUILT_IN
sys.exit(main([str(part) for part in command]))
