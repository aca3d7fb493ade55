"""Vectors for occurrences from a frozen Hugging Face encoder."""

import hashlib
import threading
from typing import Any

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.core.progress import progress_bar
from wsdgpu.features.encoder_cache import EncoderCache
from wsdgpu.features.encoder_inputs import Batch, EncoderInputs
from wsdgpu.features.encoder_windows import Windows, windows_of
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.primitives import WIDEST_PACK
from wsdgpu_kernels.text.annotated import Occurrences

# The share of an encoder's layers that is run. Later layers tell senses apart no better.
DEPTH = 5 / 6
CPU_BATCH_PIECES = 1280
GPU_BATCH_PIECES = 32_768
# The vectors of this many batches stay on the device, and are then fetched and cached together.
BATCHES_PER_FETCH = 16


def torch_device(device: Device) -> str:
    """Return PyTorch's name for a device. A PyTorch without CUDA gets the CPU."""
    torch = import_extra("torch", "encoder")
    return f"cuda:{device.gpu}" if device.is_gpu and torch.cuda.is_available() else "cpu"


def has_bfloat16(place: str) -> bool:
    """Whether a PyTorch device has instructions for bfloat16. Without them it is far slower than float32."""
    if place != "cpu":
        return import_extra("torch", "encoder").cuda.get_device_capability(place) >= (8, 0)
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get("avx512bf16"))


class Encoder:
    """Gives each target the mean of its word pieces' vectors. Several threads may share one.

    `name` is a Hugging Face name or a folder. Only the first `depth` of the layers are run, and the outputs of the
    last `mean_layers` of those are averaged. A GPU computes in bfloat16, and so does a CPU with `bfloat16_on_cpu`, if
    they can. With `keep_on_disk`, vectors are cached between runs. Raises WsdError if the encoder cannot be loaded.
    """

    def __init__(
        self,
        name: str,
        device: Device,
        *,
        keep_on_disk: bool,
        depth: float = DEPTH,
        mean_layers: int = 1,
        bfloat16_on_cpu: bool = False,
    ) -> None:
        self.torch = import_extra("torch", "encoder")
        self.name = name
        self.device = device
        self.place = torch_device(device)
        self.tokenizer, self.network = _load(name, depth)
        self.identity = _digest(self.network)  # of the float32 weights, so the same on every device
        config = self.network.config
        self.width = -(-config.hidden_size // WIDEST_PACK) * WIDEST_PACK
        self._mean_layers = mean_layers
        self._embeddings = self.network.get_input_embeddings().weight.detach().numpy()

        positions = getattr(config, "max_position_embeddings", 512)
        self._most_pieces = self.tokenizer.model_max_length
        if self._most_pieces > positions:  # The tokenizer states no limit. RoBERTa's kind reserves two positions.
            self._most_pieces = positions - 2

        is_gpu = self.place != "cpu"
        precision = "bfloat16" if (is_gpu or bfloat16_on_cpu) and has_bfloat16(self.place) else "float32"
        self.network.to(self.place, getattr(self.torch, precision))
        self._batch_pieces = GPU_BATCH_PIECES if is_gpu else CPU_BATCH_PIECES
        self._lock = threading.Lock()  # PyTorch spreads one batch over the cores itself.
        self._cache = EncoderCache(f"{self.identity}-{mean_layers}-{precision}") if keep_on_disk else None

    def __call__(self, text_batch: TextBatch, occurrences: Occurrences) -> Array:
        """Return a float32 row on the device for each occurrence, from the window around it."""
        vectors = self.encode(windows_of(self.device, text_batch, occurrences))
        return self.device.put(vectors).astype(np.float32)

    def encode(self, windows: Windows) -> np.ndarray:
        """Return a float16 row of `width` numbers on the host for each window. Raises MemoryError on a full GPU."""
        vectors = np.zeros((len(windows), self.width), np.float16)
        missing = self._cache.read(windows, vectors) if self._cache else np.arange(len(windows))
        if not len(missing):
            return vectors
        inputs = EncoderInputs(self.tokenizer.backend_tokenizer, windows.take(missing), self._most_pieces)
        batches = list(inputs.batches(self._batch_pieces))
        with self._lock, progress_bar("Encoding", len(batches), "batch") as bar:
            for start in range(0, len(batches), BATCHES_PER_FETCH):
                group = batches[start : start + BATCHES_PER_FETCH]
                rows = missing[np.concatenate([batch.windows for batch in group])]
                vectors[rows, : self.network.config.hidden_size] = self._fetch(group, bar)
                if self._cache:
                    self._cache.write(windows.take(rows), vectors[rows])
        return vectors

    def whole_words(self) -> tuple[list[str], np.ndarray]:
        """Return the words that are one piece, those in lower case first, and their rows of the input embeddings."""
        pieces = sorted(set(self.tokenizer.get_vocab().values()) - set(self.tokenizer.all_special_ids))
        words = [word.strip() for word in self.tokenizer.batch_decode([[piece] for piece in pieces])]
        split_again = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        whole = [at for at, word in enumerate(words) if word and split_again[at] == [pieces[at]]]
        whole.sort(key=lambda at: words[at] != words[at].lower())
        return [words[at] for at in whole], self._embeddings[np.array(pieces)[whole]]

    def _fetch(self, batches: list[Batch], bar: Any) -> np.ndarray:
        """Encode some batches, and bring their targets' vectors to the host in one copy."""
        torch = self.torch
        if torch.get_num_threads() > self.device.threads:
            torch.set_num_threads(self.device.threads)
        parts = []
        try:
            with torch.inference_mode():
                for batch in batches:
                    self.device.stop_if_abandoned()
                    parts.append(self._target_vectors(batch))
                    bar.update()
                return torch.cat(parts).cpu().numpy()
        except torch.cuda.OutOfMemoryError as error:
            self._batch_pieces = max(self._batch_pieces // 2, 1)  # for the caller's next attempt
            raise MemoryError(str(error)) from error

    def _target_vectors(self, batch: Batch) -> Any:
        """A float16 tensor on the device, with a row for each target of a batch."""
        torch = self.torch
        padded = np.where(batch.is_real, batch.pieces, self.tokenizer.pad_token_id or 0)
        bag_start = offsets_of(batch.counts)
        places = np.repeat(batch.first - bag_start[:-1], batch.counts) + np.arange(bag_start[-1])
        pieces, mask, places, bag_start = (
            torch.as_tensor(array, dtype=torch.int64, device=self.place)
            for array in (padded, batch.is_real, places, bag_start[:-1])
        )
        output = self.network(input_ids=pieces, attention_mask=mask, output_hidden_states=self._mean_layers > 1)
        layers = output.hidden_states[-self._mean_layers :] if self._mean_layers > 1 else [output.last_hidden_state]
        states = torch.stack(layers).mean(dim=0, dtype=torch.float32).flatten(0, 1)
        return torch.nn.functional.embedding_bag(places, states, bag_start, mode="mean").half()


def _load(name: str, depth: float) -> tuple[Any, Any]:
    """A tokenizer, and the first layers of its network in float32 on the CPU."""
    transformers = import_extra("transformers", "encoder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name)
        config.num_hidden_layers = round(config.num_hidden_layers * depth)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        network = transformers.AutoModel.from_pretrained(name, config=config).float().eval()
    except (OSError, ValueError) as error:
        raise WsdError(f"cannot load the encoder {name!r}, as a Hugging Face name or a folder: {error}") from error
    if not tokenizer.is_fast:
        raise WsdError(f"the encoder {name!r} has no fast tokenizer, which is needed to find a word among its pieces")
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    return tokenizer, network


def _digest(network: Any) -> str:
    digest = hashlib.sha256()
    for part, weights in network.state_dict().items():
        if "pooler" not in part:  # It goes unused, and is random where a checkpoint has none.
            digest.update(weights.numpy())
    return digest.hexdigest()[:32]
