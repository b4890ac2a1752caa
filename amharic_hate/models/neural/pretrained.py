"""Loading of Hugging Face encoders and tokenizers."""

from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from amharic_hate.data.download import is_offline
from amharic_hate.errors import UserError
from amharic_hate.features.subwords import SubwordEmbedder
from amharic_hate.models.neural import torch_backend
from amharic_hate.predict.network import EncoderEmbedder

MAX_TOKENS = 512
MAX_UNKNOWN_PROPORTION = 0.2  # of the tokens of `_PROBE_TEXT`
_PROBE_TEXT = "ሰላም ለሁሉም ሰው ዛሬ ቀኑ ጥሩ ነው ህዝብ መንግስት"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class PretrainedEncoder(torch.nn.Module):
    """Maps token embeddings and a padding mask to token states. The frozen embeddings are in `subwords`."""

    def __init__(self, base: str, is_amharic: bool) -> None:
        super().__init__()
        tokenizer = load_tokenizer(base, is_amharic)
        model = _load_pretrained(transformers.AutoModel, base, dtype=torch.float32)
        self.layers = model.get_encoder() if model.config.is_encoder_decoder else model
        embeddings = self.layers.get_input_embeddings()
        # RoBERTa reserves two positions.
        position_count = getattr(model.config, "max_position_embeddings", MAX_TOKENS + 2) - 2
        self.subwords = SubwordEmbedder(
            np.frombuffer(tokenizer.backend_tokenizer.to_str().encode(), np.uint8),
            embeddings(torch.arange(embeddings.num_embeddings)).detach().half().numpy(),
            min(position_count, MAX_TOKENS),
        )
        self.layers.set_input_embeddings(torch.nn.Embedding(1, embeddings.embedding_dim))
        self.embedding_size, self.hidden_size = embeddings.embedding_dim, model.config.hidden_size
        self.eval()

    def forward(self, vectors: Any, mask: Any) -> tuple[Any, ...]:
        """Return the token states, shape (n_posts, n_tokens, hidden_size), as a 1-tuple."""
        return (self.layers(inputs_embeds=vectors, attention_mask=mask[..., 0].long())[0],)

    def freeze_layers(self, layer_count: int) -> None:
        """Exclude the lowest `layer_count` layers, and the parameters below them, from training."""
        stack = next(module for module in self.layers.modules() if isinstance(module, torch.nn.ModuleList))
        if layer_count >= len(stack):
            raise UserError(f"transformer.frozen_layers must be below the encoder's {len(stack)} layers")
        first_trainable = next(stack[layer_count].parameters())
        for param in takewhile(lambda param: param is not first_trainable, self.layers.parameters()):
            param.requires_grad_(False)

    def build_embedder(self, half_precision: bool = False) -> EncoderEmbedder:
        """Return an embedder that runs this encoder in PyTorch."""
        return EncoderEmbedder(self.subwords, torch_backend.build_predict_function(self, half_precision))

    @cached_property
    def portable_embedder(self) -> EncoderEmbedder:
        """An embedder that runs this encoder in ONNX Runtime."""
        return EncoderEmbedder(self.subwords, torch_backend.export_module(self, self.embedding_size))


def load_tokenizer(base: str, is_amharic: bool) -> Any:
    """Return the tokenizer of `base`. Raise `UserError` if it cannot be saved or cannot encode the script."""
    tokenizer = _load_pretrained(transformers.AutoTokenizer, base)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UserError(f"the tokenizer of {base} has no tokenizer.json to save; choose another --base")
    token_ids = tokenizer(_PROBE_TEXT, add_special_tokens=False)["input_ids"]
    if is_amharic and token_ids.count(tokenizer.unk_token_id) >= MAX_UNKNOWN_PROPORTION * len(token_ids):
        raise UserError(
            f"the tokenizer of {base} encodes Ethiopic as the unknown token; "
            "choose a --base that supports Ethiopic, such as FacebookAI/xlm-roberta-base"
        )
    return tokenizer


def _load_pretrained(auto_class: Any, base: str, **options: Any) -> Any:
    name_or_path = str(Path(base).expanduser()) if base.startswith("~") else base
    try:
        return auto_class.from_pretrained(
            name_or_path, local_files_only=is_offline(), trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        offline_cause = "it is not cached, and AMHARIC_HATE_OFFLINE is set"
        cause = offline_cause if is_offline() else str(error).splitlines()[0]
        raise UserError(f"cannot load the encoder {base}: {cause}; choose another --base") from error
