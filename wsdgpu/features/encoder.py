"""Vectors for occurrences from a frozen Hugging Face encoder."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import spans_within
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.features.encoder_cache import EncoderCache
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.pipeline import surroundings
from wsdgpu.text.tokenizer import Passages, characters_before
from wsdgpu_kernels.primitives import WIDEST_PACK
from wsdgpu_kernels.text.annotated import Occurrences

WINDOW_TOKENS = 16  # to each side
DEPTH = 5 / 6
# Junk such as a long URL can fill a window with pieces; this keeps the target within any encoder's length.
LONGEST_SIDE = 200  # characters


class Window(NamedTuple):
    text: str
    start: int  # of the target, in characters
    end: int


def windows_of(device: Device, passages: Passages, occurrences: Occurrences) -> list[Window]:
    return _windows(device, passages, occurrences, *surroundings(device, occurrences, WINDOW_TOKENS), LONGEST_SIDE)


def sentences_of(device: Device, passages: Passages, occurrences: Occurrences) -> list[Window]:
    """The words of a sentence share their text, which is then encoded once for all."""
    edges = occurrences.sentence_start, occurrences.sentence_stop
    return _windows(device, passages, occurrences, *edges, 3 * LONGEST_SIDE)


def _windows(
    device: Device, passages: Passages, occurrences: Occurrences, first: Array, stop: Array, longest: int
) -> list[Window]:
    edges = [passages.start[first], passages.start[occurrences.first], passages.end[occurrences.last]]
    origin, start, end = characters_before(device, passages.texts.data, device.xp.concatenate(edges)).reshape(3, -1)
    windows = []
    texts = text_between(device, passages, first, stop - 1).to_pylist()
    for text, a, b in zip(texts, (start - origin).tolist(), (end - origin).tolist(), strict=True):
        # The bars keep a space beside the target, if there is one.
        left = " ".join(f"{text[:a]}|".split())[:-1][-longest:]
        right = " ".join(f"|{text[b:]}".split())[1:][:longest]
        target = " ".join(text[a:b].split())[:longest]
        windows.append(Window(left + target + right, len(left), len(left) + len(target)))
    return windows


class Encoder:
    """The mean over the target's word pieces, five sixths of the way up. Later layers tell senses apart no better."""

    def __init__(self, name: str, device: Device, *, keep_on_disk: bool, depth: float = DEPTH) -> None:
        self.torch, transformers = (import_extra(module, "encoder") for module in ("torch", "transformers"))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = device
        self.place = f"cuda:{device.gpu}" if device.is_gpu and self.torch.cuda.is_available() else "cpu"
        self.batch_pieces = 1280 if self.place == "cpu" else 20_000
        try:
            config = transformers.AutoConfig.from_pretrained(name)
            config.num_hidden_layers = round(config.num_hidden_layers * depth)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.network = transformers.AutoModel.from_pretrained(name, config=config).float().eval()
        except (OSError, ValueError) as error:
            raise WsdError(f"cannot load the encoder {name!r}, as a Hugging Face name or a folder: {error}") from error
        digest = hashlib.sha256()
        for part, weights in self.network.state_dict().items():
            if "pooler" not in part:  # It goes unused, and is random where a checkpoint has none.
                digest.update(weights.numpy())
        self.identity, self.width = digest.hexdigest()[:32], -(-config.hidden_size // WIDEST_PACK) * WIDEST_PACK
        self.network.to(self.place)
        self._turn = threading.Lock()  # torch spreads one batch over the cores itself.
        self._cache = EncoderCache(self.identity) if keep_on_disk else None

    def __call__(self, passages: Passages, occurrences: Occurrences) -> Array:
        return self.device.put(self.encode(windows_of(self.device, passages, occurrences)), np.float32)

    def encode(self, windows: Sequence[Window]) -> np.ndarray:
        vectors = np.zeros((len(windows), self.width), np.float16)
        missing = self._cache.read(windows, vectors) if self._cache else list(range(len(windows)))
        sharing: dict[str, list[int]] = defaultdict(list)
        for at in missing:
            sharing[windows[at].text].append(at)
        for texts in self._batches(list(sharing)):
            with self._turn:
                self.device.stop_if_abandoned()
                spans, states = self.pieces(texts)
            for text, span, state in zip(texts, spans, states, strict=True):
                edges = np.array([windows[at][1:] for at in sharing[text]])
                target = ((span[:, 1] > edges[:, :1]) & (span[:, 0] < edges[:, 1:])).astype(np.float32)
                vectors[sharing[text], : state.shape[1]] = target @ state / np.maximum(target.sum(1, keepdims=True), 1)
            if self._cache:
                done = [at for text in texts for at in sharing[text]]
                self._cache.write([windows[at] for at in done], vectors[done])
        return vectors

    def pieces(self, texts: list[str]) -> tuple[Any, Any]:
        """For each text, the characters that its word pieces span, and their vectors. Padding spans none."""
        torch = self.torch
        if torch.get_num_threads() > self.device.threads:
            torch.set_num_threads(self.device.threads)
        inputs = self.tokenizer(texts, padding=True, truncation=True, return_offsets_mapping=True, return_tensors="pt")
        spans = inputs.pop("offset_mapping").numpy()
        with torch.inference_mode():
            return spans, self.network(**inputs.to(self.place)).last_hidden_state.cpu().numpy()

    def whole_words(self) -> tuple[list[str], np.ndarray]:
        """The words that are one piece, those in lower case first, and their rows of the input embeddings."""
        pieces = sorted(set(self.tokenizer.get_vocab().values()) - set(self.tokenizer.all_special_ids))
        words = [word.strip() for word in self.tokenizer.batch_decode([[piece] for piece in pieces])]
        again = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        whole = [
            (word, piece) for word, piece, found in zip(words, pieces, again, strict=True) if word and found == [piece]
        ]
        whole.sort(key=lambda pair: pair[0] != pair[0].lower())
        rows = self.network.get_input_embeddings().weight.detach().cpu().numpy()
        return [word for word, _ in whole], rows[[piece for _, piece in whole]]

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Texts of one length need no padding."""
        with self._turn:
            lengths = np.array(
                [len(pieces) for pieces in self.tokenizer(texts)["input_ids"]] if texts else [], np.int64
            )
        order = np.argsort(lengths, kind="stable")
        return [[texts[at] for at in order[span]] for span in spans_within(lengths[order], self.batch_pieces)]
