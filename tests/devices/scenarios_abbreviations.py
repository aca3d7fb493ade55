"""Labeling abbreviations that their documents define."""

from dataclasses import replace

import wsdgpu

LABELED = {"word": ["SD"] * 2, "sense": ["statistic", "rat"], "text": ["The mean SD fell.", "Male SD rats ate."]}
TEXTS = ["The SDS and SDs of sudden death (SD) fell. SD is rare.", "SD (sleep debt) grew (P < 1). ONE SD."]


def abbreviations(device, folder):
    model = wsdgpu.train(LABELED, method="nb", language="neutral", device=device)
    model = replace(model, words=[replace(word, has_one_sense_per_document=True) for word in model.words])
    return wsdgpu.label(TEXTS, model, device=device).select(["start", "sense", "probability", "source"]).to_pylist()
