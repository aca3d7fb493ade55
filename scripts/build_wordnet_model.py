"""Rebuild the built-in model and its head. Run: python -m scripts.build_wordnet_model DATA [OPTION...]

DATA holds semcor/, wordnet-3.0/, corpus-oanc/ and corpus-wikipedia-2015/. Further options go to `train-all-words`:
`--hold-out 7 -o trial.model --head trial-head.model` gives the figures on held-out texts. Most of the time goes into
encoding, which a second run takes up where the first one stopped.
"""

import sys
from pathlib import Path

from wsdgpu.cli.main import main
from wsdgpu.models.all_words import BUILT_IN
from wsdgpu.models.encoder_head import BUILT_IN_HEAD

data = Path(sys.argv[1])
command = ["train-all-words", data / "semcor", "--wordnet", data / "wordnet-3.0"]
# A quarter of the Wikipedia text keeps it from outweighing the other genres.
command += ["--unlabeled", data / "corpus-oanc", "--unlabeled", data / "corpus-wikipedia-2015/AA"]
command += ["-o", BUILT_IN, "--head", BUILT_IN_HEAD, *sys.argv[2:]]
sys.exit(main([str(part) for part in command]))
