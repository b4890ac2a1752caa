"""Prediction, training and export for PyTorch modules whose inputs are vectors and a padding mask."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.models.base import LearningCurves
from amharic_hate.predict.graph import OnnxGraph
from amharic_hate.predict.network import get_thread_count
from amharic_hate.predict.scorers import PredictFunction

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
MAX_THREADS = 16
_STATEFUL_ATTRIBUTES = ("module", "optimizer", "scheduler")


class SequenceClassifier(torch.nn.Module):
    """A softmax layer on the mean of an encoder's token states."""

    def __init__(self, encoder: Any, class_count: int, has_threat_output: bool, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.output_sizes = [class_count, 2] if has_threat_output else [class_count]
        self.encoder, self.output = encoder, torch.nn.Linear(encoder.hidden_size, sum(self.output_sizes))
        torch.nn.init.normal_(self.output.weight, std=0.002)

    def forward(self, vectors: Any, mask: Any) -> tuple[Any, ...]:
        """Return the softmax of each output, concatenated, and features, shape (n_posts, hidden_size)."""
        [states] = self.encoder(vectors, mask)
        features = (states * mask).sum(1) / mask.sum(1).clamp(min=1)
        logits = self.output(features).float().split(self.output_sizes, dim=-1)
        return torch.cat([output_logits.softmax(-1) for output_logits in logits], dim=-1), features


def build_predict_function(module: Any, half_precision: bool = False) -> PredictFunction:
    """Return the forward pass of `module` on NumPy arrays. `half_precision` is for training inputs only."""

    def run_module(*inputs: np.ndarray) -> list[np.ndarray]:
        with torch.no_grad(), _enable_autocast(half_precision):
            outputs = module.to(DEVICE).eval()(*_to_tensors(inputs))
        return [(output.half() if half_precision else output).cpu().numpy() for output in outputs]

    return run_module


class ModuleTrainer:
    """Trains the unfrozen parameters of `module` by AdamW, with linear warmup and linear decay.

    It is also the `Checkpoint` of its training loop, stored at `checkpoint_path`.
    """

    def __init__(
        self,
        module: Any,
        learning_rate: float,
        weight_decay: float,
        warmup_proportion: float,
        step_count: int,
        checkpoint_path: Path,
    ) -> None:
        torch.set_num_threads(get_thread_count(MAX_THREADS))
        self.module, self.checkpoint_path = module.to(DEVICE), checkpoint_path
        params = [param for param in module.parameters() if param.requires_grad]
        param_groups = [
            {"params": [param for param in params if param.ndim > 1], "weight_decay": weight_decay},
            {"params": [param for param in params if param.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(param_groups, learning_rate, fused=True)
        warmup_steps = max(int(step_count * warmup_proportion), 1)
        decay_steps = max(step_count - warmup_steps, 1)
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda step: min((step + 1) / warmup_steps, (step_count - step) / decay_steps)
        )

    def train_step(self, *arrays: np.ndarray) -> tuple[np.ndarray, float]:
        """Apply one update for the inputs and targets in `arrays`, and return the scores and the loss."""
        *inputs, targets = _to_tensors(arrays)
        with _enable_autocast(True):
            scores, _ = self.module.train()(*inputs)
        loss = -(targets * (scores + 1e-9).log()).sum(1).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.module.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.scheduler.step()
        return scores.detach().cpu().numpy(), loss.item()

    def save_state(self, curves: LearningCurves) -> None:
        """Write the weights, the optimizer's state and `curves` to `checkpoint_path`."""
        state = {name: getattr(self, name).state_dict() for name in _STATEFUL_ATTRIBUTES}
        with write_file_atomically(self.checkpoint_path) as temporary_path:
            torch.save({**state, "rng": torch.get_rng_state(), "curves": curves}, temporary_path)

    def restore_state(self) -> LearningCurves:
        """Load the state at `checkpoint_path`, if it exists, and return its curves."""
        if not self.checkpoint_path.exists():
            return {}
        state = torch.load(self.checkpoint_path, map_location="cpu", weights_only=True)
        for name in _STATEFUL_ATTRIBUTES:
            getattr(self, name).load_state_dict(state[name])
        torch.set_rng_state(state["rng"])
        return state["curves"]


def export_module(module: Any, embedding_size: int) -> OnnxGraph:
    """Return the ONNX graph of `module`, whose input vectors have `embedding_size` dimensions."""
    mask = torch.ones(2, 5, 1)
    mask[0, 3:] = 0  # without padding in the example, tracing may omit the mask
    dynamic_axes = {0: "posts", 1: "tokens"}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.cpu().eval(),
            (torch.zeros(2, 5, embedding_size), mask),
            buffer,  # type: ignore[arg-type]
            input_names=["vectors", "mask"],
            dynamic_axes={"vectors": dynamic_axes, "mask": dynamic_axes},
            dynamo=False,
        )
    return OnnxGraph(buffer.getvalue())


def _to_tensors(arrays: tuple[np.ndarray, ...]) -> list[Any]:
    return [torch.from_numpy(array).to(DEVICE) for array in arrays]


def _enable_autocast(enabled: bool) -> Any:
    """Use bfloat16 only with hardware support, since its emulation is slower than float32."""
    if DEVICE == "cpu":
        capabilities = torch.cpu.get_capabilities()
        enabled &= any(is_supported for name, is_supported in capabilities.items() if "bf16" in name)
    else:
        enabled &= DEVICE == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(DEVICE, torch.bfloat16, enabled=enabled)
