"""With a tiny encoder of random weights, made here."""

import random
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import wsdgpu
from encoders import save_encoder
from plain import tokenized
from wsdgpu import sample
from wsdgpu.core.arrays import strings
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.encoder_windows import Windows, sentences_of, windows_of
from wsdgpu.features.vector_blending import blend
from wsdgpu.features.vectors import shipped_vectors, unit_rows
from wsdgpu.text.pipeline import NEUTRAL, Pipeline

transformers = pytest.importorskip("transformers", reason="needs the encoder extra")
TEXT = sample.NEW.read_text()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("wsdgpu.features.encoder_cache.cache_folder", lambda: tmp_path)
    save_encoder(tmp_path, 0)
    return tmp_path


def marked(*texts):
    """Windows of texts whose targets stand between bars."""
    parts = [text.split("|") for text in texts]
    start = np.array([len(left) for left, _, _ in parts])
    end = start + [len(target) for _, target, _ in parts]
    return Windows(strings(map("".join, parts)), start, end)


def unmarked(windows):
    rows = zip(windows.text.to_pylist(), windows.start, windows.end, strict=True)
    return [f"{text[:start]}|{text[start:end]}|{text[end:]}" for text, start, end in rows]


def spy_on_inputs(encoder):
    """A list that gets the pieces of every sequence that the encoder reads."""
    read = []

    def note(network, arguments, options):
        for pieces, mask in zip(options["input_ids"], options["attention_mask"], strict=True):
            read.append(" ".join(encoder.tokenizer.convert_ids_to_tokens(pieces[mask > 0].tolist())))

    encoder.network.register_forward_pre_hook(note, with_kwargs=True)
    return read


def test_a_window_is_sixteen_tokens_a_side_with_plain_spaces(cpu):
    text_batch = tokenized(Pipeline(NEUTRAL, cpu), ["far " * 5 + "é\n  " * 15 + "(bank), yes"])
    windows = windows_of(cpu, text_batch, text_batch.occurrences(cpu, np.array([21]), np.array([21])))
    assert unmarked(windows) == ["é " * 15 + "(|bank|), yes"]


def test_windows_match_those_cut_out_one_by_one(cpu):
    rng = random.Random(0)
    spaces = [chr(code) for code in range(0x3001) if chr(code).isspace()]
    text = "".join(rng.choices(["bank", "é", "語" * 30, "x" * 250, ",", "\u200b", *spaces], k=3000))
    text_batch = tokenized(Pipeline(NEUTRAL, cpu), [text])
    first = np.arange(len(text_batch.start) - 1)
    last = first + first % 2
    expected = []
    for a, b in zip(first, last, strict=True):
        edges = text_batch.start[max(a - 16, 0)], text_batch.start[a], text_batch.end[b], text_batch.end[: b + 17][-1]
        left, target, right = (text.encode()[start:end].decode() for start, end in pairwise(edges))
        left = " ".join(f"{left}|".split())[-201:]
        right = " ".join(f"|{right}".split())[:201]
        expected.append(left + " ".join(target.split())[:200] + right)
    assert unmarked(windows_of(cpu, text_batch, text_batch.occurrences(cpu, first, last))) == expected


@pytest.mark.parametrize("mean_layers", [1, 3])
def test_a_vector_is_the_mean_of_the_targets_pieces_up_to_the_fifth_layer(cpu, folder, mean_layers):
    windows = marked("the |banks| of the river rose", "a |plant|", "|the| banks of the river rose", "a |\u200b| b")
    found = Encoder(str(folder), cpu, keep_on_disk=False, mean_layers=mean_layers).encode(windows)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    for row, pieces in enumerate([slice(2, 4), slice(2, 3), slice(1, 2)]):
        inputs = tokenizer(windows.text[row].as_py(), return_tensors="pt")
        layers = network(**inputs, output_hidden_states=True).hidden_states[6 - mean_layers : 6]
        expected = np.mean([layer[0, pieces].detach().numpy() for layer in layers], axis=(0, 1))
        np.testing.assert_allclose(found[row, :12], expected, atol=2e-3)
    assert not found[3].any()  # The tokenizer drops that character.


@pytest.mark.parametrize(
    ("window", "read"),
    [
        ("a a a a a a a a the the |bank| of of a a a", "a the the |bank| of of"),
        ("a a a a a a a a the the the the |banks|", "the the the the |banks|"),
        ("a a a a the |banks| of of a", "a the |banks| of of"),
        ("a a a a the |bank| of of a", "a a a a the |bank|"),
        ("a a a |of of of of of of the the| a", "|of of of of of of|"),
    ],
)
def test_a_window_that_would_be_cut_before_its_target_is_placed_around_it(cpu, folder, window, read):
    transformers.AutoTokenizer.from_pretrained(folder, model_max_length=8).save_pretrained(folder)
    found, expected = Encoder(str(folder), cpu, keep_on_disk=False).encode(marked(window, read))
    assert found.any()
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_tokenizer_that_states_no_limit_gets_the_networks(cpu, folder):
    assert Encoder(str(folder), cpu, keep_on_disk=False).encode(marked("," * 900 + "|bank|" + "," * 900)).any()


def test_bfloat16_keeps_the_identity_and_nearly_the_vectors(cpu, folder, monkeypatch):
    monkeypatch.setattr("wsdgpu.features.encoder.has_bfloat16", lambda place: True)
    exact = Encoder(str(folder), cpu, keep_on_disk=True)
    rough = Encoder(str(folder), cpu, keep_on_disk=True, bfloat16_on_cpu=True)
    windows = marked("the |banks| of the river rose", "a |plant|")
    assert rough.identity == exact.identity
    assert 0 < np.abs(rough.encode(windows) - exact.encode(windows)).max() < 0.2


def test_a_second_run_encodes_only_what_the_cache_lacks(cpu, folder):
    first = Encoder(str(folder), cpu, keep_on_disk=True).encode(marked("the |bank|", "a |bank|"))
    again = Encoder(str(folder), cpu, keep_on_disk=True)
    read = spy_on_inputs(again)
    assert (again.encode(marked("the |bank|", "his |bank|", "a |bank|"))[::2] == first).all()
    assert read == ["[CLS] his bank [SEP]"]


def test_an_encoder_model_labels_and_refuses_other_weights(cpu, folder):
    wsdgpu.train(sample.LABELED, method="encoder", encoder=str(folder), device=cpu).save(folder / "m")
    assert wsdgpu.label("The bank approved the loan within a week.", folder / "m", device=cpu)["sense"].to_pylist() == [
        "finance"
    ]
    save_encoder(folder, 1)
    shutil.copy(folder / "m", folder / "copy")  # The first path keeps its model, with the weights that were loaded.
    with pytest.raises(wsdgpu.WsdError, match="other weights"):
        wsdgpu.label(TEXT, folder / "copy", device=cpu)


def test_a_distilled_model_learns_from_the_pool_and_labels_without_torch(cpu, folder):
    model = wsdgpu.train(sample.LABELED, sample.UNLABELED, method="distill", encoder=str(folder), device=cpu)
    model.save(folder / "m")
    assert sum(word["added"] for word in model.report.values()) > 0
    program = (
        "import sys, wsdgpu; print(len(wsdgpu.label(sys.argv[2], sys.argv[1], device='cpu')), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder / "m", TEXT], text=True) == "5 False\n"


def test_a_missing_encoder_is_a_clear_error(cpu, tmp_path):
    with pytest.raises(wsdgpu.WsdError, match="cannot load the encoder"):
        wsdgpu.train(sample.LABELED, method="encoder", encoder=str(tmp_path), device=cpu)


def test_a_sentence_is_encoded_once_for_all_its_words(cpu, folder):
    text_batch = tokenized(Pipeline(NEUTRAL, cpu), ["The bank\n lent  money. A plant grew."])
    first = np.array([1, 3, 6])
    windows = sentences_of(cpu, text_batch, text_batch.occurrences(cpu, first, first))
    assert unmarked(windows) == ["The |bank| lent money.", "The bank lent |money|.", "A |plant| grew."]
    encoder = Encoder(str(folder), cpu, keep_on_disk=False)
    alone = [encoder.encode(windows.take(np.array([row])))[0] for row in range(3)]
    read = spy_on_inputs(encoder)
    np.testing.assert_allclose(encoder.encode(windows), alone, atol=2e-3)
    assert len(read) == 2


def test_a_long_sentence_is_read_in_a_few_parts(cpu, monkeypatch):
    monkeypatch.setattr("wsdgpu.features.encoder_windows.SENTENCE_TOKENS", 20)
    words = [f"w{number}" for number in range(60)]
    text_batch = tokenized(Pipeline(NEUTRAL, cpu), [" ".join(words)])
    windows = sentences_of(cpu, text_batch, text_batch.occurrences(cpu, np.arange(60), np.arange(60)))
    assert [window.split("|")[1] for window in unmarked(windows)] == words
    assert windows.text.unique().to_pylist() == [" ".join(part) for part in (words[:36], words[4:56], words[24:])]


def test_blended_vectors_take_on_the_encoders_likenesses(cpu, folder):
    encoder, pipeline = Encoder(str(folder), cpu, keep_on_disk=False), Pipeline(NEUTRAL, cpu)
    words, rows = encoder.whole_words()
    assert "bank" in words and "##s" not in words and "[CLS]" not in words
    with encoder.torch.no_grad():
        piece = encoder.tokenizer.convert_tokens_to_ids("river")
        encoder.network.get_input_embeddings().weight[piece] = encoder.torch.tensor(rows[words.index("money")])
    keys = pipeline.tokenizer.spell_whole(strings(["river", "money"])).word.tolist()
    before, after = (
        unit_rows(one.values[[one.keys.tolist().index(key) for key in keys]].astype(float))
        for one in (shipped_vectors(), blend(shipped_vectors(), encoder, pipeline))
    )
    assert before[0] @ before[1] < 0.2 and after[0] @ after[1] > 0.6


def test_a_command_with_an_encoder_ends_quietly(folder):
    training = ["train", sample.LABELED, "--method", "encoder", "--encoder", folder, "-o", folder / "bank.model"]
    run = subprocess.run([sys.executable, "-m", "wsdgpu", *training], capture_output=True, text=True, check=True)
    assert run.stderr.splitlines()[-1].startswith("Wrote ")
