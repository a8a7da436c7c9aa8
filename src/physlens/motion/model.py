"""From cues to the log-odds of a violation in each cell of each step."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import interpolate

from physlens.base.errors import InputError
from physlens.base.files import atomic
from physlens.motion.cues import CHANNELS, UNIT

SHIPPED = Path(__file__).with_name("weights.safetensors")
FORMAT = "physlens-motion-3"  # raise it when the cues or the layers change
FINE, COARSE = 64, 128  # widths
FINE_BLOCKS, COARSE_BLOCKS = 4, 2
CONTEXT = FINE_BLOCKS + COARSE_BLOCKS  # the steps before and after that a cell's value depends on


def _layer(inputs: int, outputs: int, steps: int, side: int, stride: int = 1) -> nn.Module:
    padding = (steps // 2, (side - 1) // 2, (side - 1) // 2)
    convolution = nn.Conv3d(inputs, outputs, (steps, side, side), (1, stride, stride), padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


def _block(width: int) -> nn.Module:
    return nn.Sequential(_layer(width, width, 1, 3), _layer(width, width, 3, 1))


class MotionModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(CHANNELS, FINE // 2, 1, 1), _layer(FINE // 2, FINE, 1, 2, stride=2))
        self.fine = nn.ModuleList(_block(FINE) for _ in range(FINE_BLOCKS))
        self.down = _layer(FINE, COARSE, 1, 3, stride=2)
        self.whole = _layer(COARSE, COARSE, 1, 1)
        self.coarse = nn.ModuleList(_block(COARSE) for _ in range(COARSE_BLOCKS))
        self.up = _layer(COARSE, FINE, 1, 1)
        self.out = nn.Sequential(_layer(FINE, FINE, 1, 3), nn.Conv3d(FINE, 1, 1, bias=False))
        self.to(memory_format=torch.channels_last_3d)

    def forward(self, cues: Tensor) -> Tensor:
        """(clips, steps, height, width, CHANNELS) to (clips, steps, height / 2, width / 2)."""
        fine = self.stem(cues.permute(0, 4, 1, 2, 3) / UNIT)
        for layer in self.fine:
            fine = fine + layer(fine)
        coarse = self.down(fine)
        coarse = coarse + self.whole(coarse.mean((3, 4), keepdim=True))
        for layer in self.coarse:
            coarse = coarse + layer(coarse)
        mixed = fine + interpolate(self.up(coarse), scale_factor=(1, 2, 2))
        return 2 * self.out(mixed)[:, 0].float() - 8  # a clip has thousands of cells, so each starts unlikely


def save_model(model: MotionModel, path: Path, about: dict[str, Any]) -> None:
    tensors = {name: tensor.half().contiguous() for name, tensor in model.state_dict().items()}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, {FORMAT: json.dumps(about)}))


def load_model(path: Path = SHIPPED) -> MotionModel:
    model = MotionModel()
    try:
        with safe_open(path, "pt") as file:
            if FORMAT not in (file.metadata() or {}):
                raise SafetensorError(f"its format is not {FORMAT}")
            model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, RuntimeError, SafetensorError) as fault:
        raise InputError(f"{path} holds no weights of the motion scorer: {fault}") from None
    return model.eval()
