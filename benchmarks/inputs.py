"""Simulated videos, and models with random weights at full width, in their released layouts."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
import timm
import torch
import transformers
from safetensors.torch import save_file
from scipy.ndimage import gaussian_filter

from physlens.backbones.settings import Backbone
from physlens.phyprobe import released

VIT_L = {"hidden_size": 1024, "num_attention_heads": 16}
SIZES = {"vjepa2": 256, "dinov2": 224, "videomaev2": 224}


def textured_video(path: Path, width: int, height: int, frames: int, seed: int = 0) -> Path:
    """A drifting texture, as x264 encodes it by default: H.264 with B-frames."""
    texture = gaussian_filter(
        np.random.default_rng(seed).normal(size=(height + frames, width + 2 * frames, 3)), (3, 3, 0)
    )
    texture = (128 + 50 * texture / texture.std()).clip(0, 255).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = width, height
        for number in range(frames):
            picture = np.ascontiguousarray(texture[number : number + height, 2 * number : 2 * number + width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def library_model(family: str, depth: int) -> Any:
    """The same weights at every call."""
    torch.manual_seed(0)
    if family == "vjepa2":
        return transformers.VJEPA2Model(
            transformers.VJEPA2Config(**VIT_L, num_hidden_layers=depth, pred_num_hidden_layers=1)
        )
    if family == "dinov2":
        return transformers.Dinov2Model(
            transformers.Dinov2Config(**VIT_L, num_hidden_layers=depth, image_size=518)
        )
    shape = {"num_hidden_layers": depth, "intermediate_size": 4096, "num_frames": 8, "layer_norm_eps": 1e-6}
    return transformers.VideoMAEModel(transformers.VideoMAEConfig(**VIT_L, **shape, use_mean_pooling=False))


@cache
def vit_large(family: str, depth: int, scratch: Path) -> Backbone:
    folder, model = scratch / f"{family}-{depth}", library_model(family, depth)
    if family == "videomaev2":
        _save_as_videomaev2(model.state_dict(), depth, folder)
    else:
        model.save_pretrained(folder)
    return Backbone(family=family, weights=folder, size=SIZES[family])


def timm_pe_core(depth: int) -> Any:
    torch.manual_seed(0)
    return timm.create_model(
        str(released.BACKBONE.architecture), img_size=476, ref_feat_shape=(34, 34), depth=depth
    )


def pe_core(depth: int, scratch: Path) -> Path:
    """timm reads most of its own names in a file of Meta's, so only the telling ones are changed."""
    state = timm_pe_core(depth).state_dict()
    state["conv1.weight"] = state.pop("patch_embed.proj.weight")
    state["positional_embedding"] = state.pop("pos_embed")[0]
    torch.save(state, file := scratch / f"pe-{depth}.pt")
    return file


def _save_as_videomaev2(state: dict[str, torch.Tensor], depth: int, folder: Path) -> None:
    names = {
        "embeddings.patch_embeddings.projection": "patch_embed.proj",
        "encoder.layer": "blocks",
        "attention.attention.query.bias": "attn.q_bias",
        "attention.attention.value.bias": "attn.v_bias",
        "attention.output.dense": "attn.proj",
        "intermediate.dense": "mlp.fc1",
        "output.dense": "mlp.fc2",
        "layernorm_before": "norm1",
        "layernorm_after": "norm2",
        "layernorm": "fc_norm",
    }
    for block in range(depth):
        parts = [
            state.pop(f"encoder.layer.{block}.attention.attention.{part}.weight")
            for part in ("query", "key", "value")
        ]
        state[f"blocks.{block}.attn.qkv.weight"] = torch.cat(parts)
    for theirs, released_name in names.items():
        state = {key.replace(theirs, released_name): tensor for key, tensor in state.items()}
    folder.mkdir()
    save_file({f"model.{key}": tensor for key, tensor in state.items()}, folder / "model.safetensors")
    config = {
        "img_size": 224,
        "patch_size": 16,
        "tubelet_size": 2,
        "embed_dim": 1024,
        "num_heads": 16,
        "mlp_ratio": 4,
    }
    (folder / "config.json").write_text(json.dumps({"model_config": config | {"depth": depth}}))
