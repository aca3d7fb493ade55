"""Learn a model of all WordNet's words, like the built-in one, from SemCor or other tagged running text."""

import argparse
import logging
import os

from wsdgpu.cli.options import add_device_options, add_overwrite_option, device_from, positive
from wsdgpu.core.errors import WsdError, import_extra

ENCODER = "FacebookAI/roberta-large"
GLOSS_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("tagged", nargs="+", metavar="TAGGED", help="SemCor or all-words XML files, or a folder")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="a file or URL")
    parser.add_argument("--head", metavar="FILE", help="also write the teacher, as a head for `label --accurate`")
    add_overwrite_option(parser)
    parser.add_argument("--key", metavar="FILE", help="the senses of all-words XML")
    parser.add_argument("--wordnet", metavar="DIR", help="default: NLTK's or Princeton's usual folder")
    parser.add_argument(
        "--unlabeled", action="append", default=[], metavar="PATH", help="raw text for a teacher; may be repeated"
    )
    parser.add_argument(
        "--raw-tokens", type=positive, default=600_000, metavar="N", help="how much of it (default: %(default)s)"
    )
    parser.add_argument("--encoder", default=ENCODER, metavar="NAME", help="the teacher's (default: %(default)s)")
    parser.add_argument("--gloss-encoder", default=GLOSS_ENCODER, metavar="NAME", help="default: %(default)s")
    parser.add_argument("--hold-out", type=positive, default=0, metavar="N", help="test on every Nth text instead")
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Train, write the model and perhaps its head, and return the exit status."""
    import_extra("scipy", "encoder")
    import_extra("torch", "encoder")
    from wsdgpu.core.choosing_device import open_device
    from wsdgpu.features.encoder import Encoder
    from wsdgpu.formats.corpus import read_documents
    from wsdgpu.formats.labeled import read_tagged
    from wsdgpu.formats.writers.outputs import Output
    from wsdgpu.lexicon.wordnet import WordNet
    from wsdgpu.models.encoder_head import open_sentence_encoder
    from wsdgpu.models.file import MODEL
    from wsdgpu.training.all_words.building import build_models
    from wsdgpu.training.all_words.training_set import Distillation

    inputs = [arguments.tagged, arguments.unlabeled, arguments.key, arguments.wordnet]
    output = Output(arguments.output, MODEL, inputs=inputs, overwrite=arguments.overwrite)
    head_output = arguments.head and Output(arguments.head, MODEL, inputs=inputs, overwrite=arguments.overwrite)
    if head_output and os.path.realpath(head_output.location) == os.path.realpath(output.location):
        raise WsdError("the model and its head need a file each; give --head another name")
    if arguments.hold_out == 1:
        raise WsdError("--hold-out 1 would leave no text to learn from")
    device = open_device(device_from(arguments))
    texts = read_tagged(arguments.tagged, arguments.key)
    wordnet = WordNet(arguments.wordnet)

    distillation = None
    if arguments.unlabeled or head_output:
        corpus = read_documents(arguments.unlabeled, batch_bytes=device.batch_bytes, on_loss=log.warning)
        # The head notes its encoder's name, and may be used from another folder.
        name = os.path.abspath(arguments.encoder) if os.path.isdir(arguments.encoder) else arguments.encoder
        encoder = open_sentence_encoder(name, device, keep_on_disk=True)
        gloss_encoder = Encoder(arguments.gloss_encoder, device, keep_on_disk=True, depth=1, bfloat16_on_cpu=True)
        distillation = Distillation(corpus, arguments.raw_tokens, encoder, gloss_encoder)

    model, head = build_models(texts, wordnet, distillation, device, arguments.hold_out)
    model.save(output.location, overwrite=arguments.overwrite)
    log.info("%s\nWrote %s", model.summary(), arguments.output)
    if head and head_output:
        head.save(head_output.location, overwrite=arguments.overwrite)
        log.info("Wrote %s", arguments.head)
    return 0
