"""V-JEPA 2's frozen-evaluation classifier: self-attention blocks, then one query that reads the tokens."""

from collections import OrderedDict
from math import pi, sqrt

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class AttentiveProbe(nn.Module):
    def __init__(self, token_width: int, depth: int = 4, heads: int = 16, width: int | None = None) -> None:
        super().__init__()
        self.projection = nn.Linear(token_width, width) if width else nn.Identity()
        width = width or token_width
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(depth - 1)))
        self.reader = QueryBlock(width, heads)
        self.linear = nn.Linear(width, 2)
        self._initialise()

    def forward(self, tokens: Tensor, time_code: bool = False) -> Tensor:
        """(batch, steps, patches, width) to two logits. Only `time_code` tells the probe their order."""
        tokens = self.projection(tokens).float()
        if time_code:
            tokens = tokens + _time_code(tokens)
        return self.linear(self.reader(self.blocks(tokens.flatten(1, 2))))

    @property
    def parts(self) -> list[nn.Module]:
        return [*self.blocks, self.reader]

    @torch.no_grad()
    def _initialise(self) -> None:
        nn.init.trunc_normal_(self.reader.query, std=0.02)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.trunc_normal_(module.weight, std=0.02)
                nn.init.zeros_(module.bias)
        for number, block in enumerate(self.blocks, 1):
            for name in ("proj.weight", "mlp.fc2.weight"):
                block.get_parameter(name).div_(sqrt(2 * number))
        self.reader.get_parameter("mlp.fc2.weight").div_(sqrt(2 * max(len(self.blocks), 1)))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = _mlp(width)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)
        tokens = tokens + self.proj(
            scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )
        return tokens + self.mlp(self.norm2(tokens))


class QueryBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Parameter(torch.empty(width))
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.q, self.kv = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.mlp = _mlp(width)

    def forward(self, tokens: Tensor) -> Tensor:
        # With one query, no token needs a key or a value: the key weights fold into the query, and the
        # value weights apply after averaging. The key bias shifts all scores alike, so it drops out.
        tokens = self.norm1(tokens)
        key_weights, value_weights = self.kv.weight.unflatten(0, (2, self.heads, -1))
        query = self.q(self.query).view(self.heads, -1)
        folded = torch.einsum("hc,hcw->hw", query / sqrt(query.shape[1]), key_weights)
        averages = (tokens @ folded.T).softmax(1).transpose(1, 2) @ tokens
        read = torch.einsum("bhw,hcw->bhc", averages, value_weights).flatten(1) + self.kv.bias.chunk(2)[1]
        state = self.query + read
        return state + self.mlp(self.norm2(state))


def _mlp(width: int) -> nn.Module:
    return nn.Sequential(
        OrderedDict(fc1=nn.Linear(width, 4 * width), gelu=nn.GELU(), fc2=nn.Linear(4 * width, width))
    )


def _time_code(tokens: Tensor) -> Tensor:
    """The cosine basis over the steps, repeated along the width and scaled to each clip's own tokens."""
    _, steps, _, width = tokens.shape
    instants = (torch.arange(steps, device=tokens.device) + 0.5) / steps
    frequencies = 1 + torch.arange(width, device=tokens.device) % max(steps - 1, 1)
    scale = tokens.detach().std((1, 2, 3), keepdim=True) / 2
    return scale * torch.cos(pi * instants[:, None, None] * frequencies)
