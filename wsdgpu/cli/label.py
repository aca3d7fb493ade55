"""Label the words of a corpus, or the instances of a test file, with their senses."""

import argparse
import logging
import sys

from wsdgpu.cli.options import add_device_options, add_lexicon_options, add_overwrite_option, byte_size, device_from
from wsdgpu.cli.reading import add_corpus_options, add_table_options, columns_from, read_options_from

FINISHED_WITH_LOSSES = 3
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu label`."""
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL; - for standard input")
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        help="ending in .jsonl, .csv, .tsv, .parquet, .xlsx, .conllu, .ans or .key; with no ending, a folder of "
        "Parquet shards that can be resumed (default: -, which is standard output, and a table on a terminal)",
    )
    add_overwrite_option(parser, also=" or a folder's shards")
    parser.add_argument("--model", help="a file or URL that `train` wrote (default: the built-in model)")
    parser.add_argument("--all-words", action="store_true", help="give the built-in model the words that --model lacks")
    parser.add_argument(
        "--accurate", action="store_true", help="choose WordNet's senses with an encoder: better, and far slower"
    )
    parser.add_argument("--encoder", metavar="NAME", help="a folder that holds that encoder (default: download it)")
    parser.add_argument("--head", metavar="FILE", help="one that `train-all-words` wrote (default: the built-in head)")
    parser.add_argument("--words", action="append", default=[], metavar="A,B", help="label only these lemmas")
    parser.add_argument("--pos", action="append", default=[], metavar="A,B", help="label only these of n, v, a and r")
    parser.add_argument(
        "--no-definitions",
        dest="definitions",
        action="store_false",
        help="let the model decide even where a document defines an abbreviation itself",
    )
    parser.add_argument("--strict", action="store_true", help="stop at the first row or file that cannot be read")
    parser.add_argument(
        "--lesk", action="store_true", help="answer a test file's instances that have no expert, from WordNet's glosses"
    )
    add_lexicon_options(parser)
    add_corpus_options(parser)
    add_table_options(parser)
    add_device_options(parser)

    records = parser.add_argument_group("records")
    records.add_argument("--top", type=int, default=0, metavar="N", help="add the N likeliest senses")
    records.add_argument(
        "--gloss", action=argparse.BooleanOptionalAction, help="add WordNet's definition (default: if WordNet is found)"
    )
    records.add_argument(
        "--synset-ids", action="store_true", help="add the synset's offset in WordNet 3.0 and its interlingual id"
    )
    records.add_argument(
        "--supersense-probability", action="store_true", help="add the probability that the supersense is right"
    )
    records.add_argument("--sentence", action="store_true", help="add the sentence around each word")
    records.add_argument(
        "--min-probability", type=float, default=0.0, metavar="P", help="leave out labels below this, from 0 to 1"
    )
    records.add_argument(
        "--familiarity", action="store_true", help="add how much each use resembles any sense that --model was taught"
    )
    records.add_argument(
        "--min-familiarity", type=float, default=0.0, metavar="F", help="leave out uses below this, such as 0.5"
    )

    shards = parser.add_argument_group("a folder of shards")
    shards.add_argument(
        "--shard-size", type=byte_size, metavar="SIZE", help="of the input to each shard (default: 32M)"
    )
    shards.add_argument("--scheduler", metavar="ADDRESS", help="label on the Dask cluster at this address")


def run(arguments: argparse.Namespace) -> int:
    """Label the inputs, and return the exit status."""
    from tqdm import tqdm

    from wsdgpu.formats.streams.losses import refuse
    from wsdgpu.labeling.cluster import Cluster
    from wsdgpu.labeling.corpus import label_corpus
    from wsdgpu.labeling.options import LabelOptions

    options = LabelOptions(
        top=arguments.top,
        sentence=arguments.sentence,
        min_probability=arguments.min_probability,
        familiarity=arguments.familiarity,
        min_familiarity=arguments.min_familiarity,
        words=arguments.words,
        pos=arguments.pos,
        all_words=arguments.all_words,
        accurate=arguments.accurate,
        encoder=arguments.encoder,
        head=arguments.head,
        definitions=arguments.definitions,
        gloss=arguments.gloss,
        synset_ids=arguments.synset_ids,
        supersense_probability=arguments.supersense_probability,
        lesk=arguments.lesk,
        wordnet=arguments.wordnet,
        dictionary=arguments.dictionary,
    )
    cluster = Cluster(arguments.scheduler, arguments.device, arguments.threads, arguments.memory, arguments.gpu)
    summary = label_corpus(
        arguments.inputs,
        arguments.output,
        arguments.model,
        device=cluster if arguments.scheduler else device_from(arguments),
        read=read_options_from(arguments),
        options=options,
        targets=columns_from(arguments),
        shard_bytes=arguments.shard_size,
        overwrite=arguments.overwrite,
        on_loss=refuse if arguments.strict else lambda loss: tqdm.write(str(loss), sys.stderr),
    )
    log.info("%s: %s", "Finished with losses" if summary.losses else "Finished", summary)
    return FINISHED_WITH_LOSSES if summary.losses else 0
