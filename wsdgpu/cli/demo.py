"""Bootstrap two words from a small built-in sample, and label new sentences."""

import argparse

from wsdgpu.cli.options import add_device_options, device_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu demo`."""
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Train, print the labeled sentences, and return the exit status."""
    from wsdgpu import sample
    from wsdgpu.labeling.api import label
    from wsdgpu.training.api import train

    device = device_from(arguments)
    model = train(sample.LABELED, sample.UNLABELED, method="bootstrap", device=device)
    print(model.summary(), end="\n\n")
    sentences = sample.NEW.read_text(encoding="utf-8").strip().split("\n\n")
    for record in label(sentences, model, device=device).to_pylist():
        sentence = sentences[int(record["doc"])]
        marked = f"{sentence[: record['start']]}[{record['text']}]{sentence[record['end'] :]}"
        print(f"{record['sense']:8} {record['probability']:4.0%}  {marked}")
    return 0
