"""Learn a model of all WordNet's words, like the built-in one, from SemCor or other tagged running text."""

import argparse
import logging

from wsdgpu.cli.options import add_device_options, add_overwrite_option, device_from, positive
from wsdgpu.core.errors import import_extra
from wsdgpu.core.settings import Settings

GLOSS_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tagged", nargs="+", metavar="TAGGED", help="SemCor or all-words XML files, or a folder")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="a file or URL")
    add_overwrite_option(parser)
    parser.add_argument("--key", metavar="FILE", help="the senses of all-words XML")
    parser.add_argument("--wordnet", metavar="DIR", help="default: NLTK's or Princeton's usual folder")
    parser.add_argument(
        "--unlabeled", action="append", default=[], metavar="PATH", help="raw text for a teacher; may be repeated"
    )
    parser.add_argument(
        "--raw-tokens", type=positive, default=500_000, metavar="N", help="how much of it (default: %(default)s)"
    )
    parser.add_argument(
        "--encoder", default=Settings.encoder, metavar="NAME", help="the teacher's (default: %(default)s)"
    )
    parser.add_argument("--gloss-encoder", default=GLOSS_ENCODER, metavar="NAME", help="default: %(default)s")
    parser.add_argument("--hold-out", type=positive, default=0, metavar="N", help="test on every Nth text instead")
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from wsdgpu.core.choosing_device import open_device

    import_extra("scipy", "encoder")
    from wsdgpu.features.encoder import Encoder
    from wsdgpu.formats.corpus import read_documents
    from wsdgpu.formats.labeled import read_tagged
    from wsdgpu.formats.writers.outputs import Output
    from wsdgpu.lexicon.wordnet import WordNet
    from wsdgpu.models.file import MODEL
    from wsdgpu.training.all_words.building import build_model
    from wsdgpu.training.all_words.material import Teaching

    inputs = [arguments.tagged, arguments.unlabeled, arguments.key, arguments.wordnet]
    output = Output(arguments.output, MODEL, inputs=inputs, overwrite=arguments.overwrite)
    device, texts = open_device(device_from(arguments)), read_tagged(arguments.tagged, arguments.key)
    corpus = read_documents(arguments.unlabeled, batch_bytes=device.batch_bytes, on_loss=log.warning)
    wordnet = WordNet(arguments.wordnet)
    teaching = None
    if arguments.unlabeled:
        contexts = Encoder(arguments.encoder, device, keep_on_disk=True)
        teaching = Teaching(
            corpus, arguments.raw_tokens, contexts, Encoder(arguments.gloss_encoder, device, keep_on_disk=True, depth=1)
        )
    model = build_model(texts, wordnet, teaching, device, arguments.hold_out)
    model.save(output.location, overwrite=arguments.overwrite)
    log.info("%s\nWrote %s", model.summary(), arguments.output)
    return 0
