"""Vectors for occurrences from a frozen Hugging Face encoder."""

import hashlib
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdgpu.device import Array, Device
from wsdgpu.errors import WsdError, import_extra
from wsdgpu.features.encoder_cache import EncoderCache
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.pipeline import surroundings
from wsdgpu.text.tokenizer import Passages, characters_before
from wsdgpu_kernels.annotated import Occurrences
from wsdgpu_kernels.primitives import WIDEST_PACK

WINDOW_TOKENS = 16  # to each side
DEPTH = 5 / 6
# Junk such as a long URL can fill a window with pieces; this keeps the target within any encoder's length.
MOST_SIDE_CHARACTERS = 200


class Window(NamedTuple):
    text: str
    start: int  # of the target, in characters
    end: int


def windows_of(device: Device, passages: Passages, occurrences: Occurrences) -> list[Window]:
    first, stop = surroundings(device, occurrences, WINDOW_TOKENS)
    edges = [passages.start[first], passages.start[occurrences.first], passages.end[occurrences.last]]
    origin, start, end = characters_before(device, passages.texts.data, device.xp.concatenate(edges)).reshape(3, -1)
    windows = []
    texts = text_between(device, passages, first, stop - 1).to_pylist()
    for text, a, b in zip(texts, (start - origin).tolist(), (end - origin).tolist(), strict=True):
        # The bars keep a space beside the target, if there is one.
        left = " ".join(f"{text[:a]}|".split())[:-1][-MOST_SIDE_CHARACTERS:]
        right = " ".join(f"|{text[b:]}".split())[1:][:MOST_SIDE_CHARACTERS]
        target = text[a:b][:MOST_SIDE_CHARACTERS]
        windows.append(Window(left + target + right, len(left), len(left) + len(target)))
    return windows


class Encoder:
    """The mean over the target's word pieces, five sixths of the way up. Later layers tell senses apart no better."""

    def __init__(self, name: str, device: Device, *, keep_on_disk: bool) -> None:
        self.torch, transformers = (import_extra(module, "encoder") for module in ("torch", "transformers"))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = device
        self.place = f"cuda:{device.gpu}" if device.is_gpu and self.torch.cuda.is_available() else "cpu"
        self.batch_size = 32 if self.place == "cpu" else 512
        try:
            config = transformers.AutoConfig.from_pretrained(name)
            config.num_hidden_layers = round(config.num_hidden_layers * DEPTH)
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
        if not missing:
            return vectors
        with self._turn:
            lengths = [len(pieces) for pieces in self.tokenizer([windows[at].text for at in missing])["input_ids"]]
        order = np.array(missing)[np.argsort(lengths, kind="stable")]  # Windows of one length need no padding.
        for chosen in np.split(order, range(self.batch_size, len(order), self.batch_size)):
            batch = [windows[at] for at in chosen]
            with self._turn:
                self.device.stop_if_abandoned()
                found = self._run(batch)
            vectors[chosen, : found.shape[1]] = found
            if self._cache:
                self._cache.write(batch, vectors[chosen])
        return vectors

    def _run(self, windows: Sequence[Window]) -> np.ndarray:
        torch, (texts, starts, ends) = self.torch, zip(*windows, strict=True)
        if torch.get_num_threads() > self.device.threads:
            torch.set_num_threads(self.device.threads)
        inputs = self.tokenizer(
            list(texts), padding=True, truncation=True, return_offsets_mapping=True, return_tensors="pt"
        )
        spans = inputs.pop("offset_mapping")
        target = (spans[..., 1] > torch.tensor(starts)[:, None]) & (spans[..., 0] < torch.tensor(ends)[:, None])
        share = (target / target.sum(1, keepdim=True).clamp(min=1)).to(self.place)
        with torch.inference_mode():
            states = self.network(**inputs.to(self.place)).last_hidden_state
            return torch.einsum("wp,wpd->wd", share, states).cpu().numpy()
