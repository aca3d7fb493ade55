"""Train a fast model and a head on the built-in ones' data. Run: python -m scripts.build_wordnet_model DATA [OPTION...]

DATA holds semcor/, wordnet-3.0/, corpus-oanc/ and corpus-wikipedia-2015/. The results are wordnet.model and
wordnet-head.model in the current folder, since shipped weights never change under their names. Further options, such
as `--hold-out 7`, go to `train-all-words`. Most of the time goes into encoding, which a second run takes up where the
first one stopped.
"""

import sys
from pathlib import Path

from wsdgpu.cli.main import main

data = Path(sys.argv[1])
command = ["train-all-words", data / "semcor", "--wordnet", data / "wordnet-3.0"]
# A quarter of the Wikipedia text keeps it from outweighing the other genres.
command += ["--unlabeled", data / "corpus-oanc", "--unlabeled", data / "corpus-wikipedia-2015/AA"]
command += ["-o", "wordnet.model", "--head", "wordnet-head.model", *sys.argv[2:]]
sys.exit(main([str(part) for part in command]))
