"""PyTorch's fused kernels for attention, in terms of plain ops. The parameters have the kernels' names."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import layout, ops

_MASK_OF_KEYS = 1


def flash(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Any:
    """With the layout of PyTorch's kernel, and with the sums that its backward kernel reads."""
    if dropout_p or (attn_mask is not None and not attn_mask.is_floating_point()):
        return NotImplemented
    q, k, v = map(ops.widened, (query, key, value))
    k, v = (_for_each_head(it, q.shape[1]) for it in (k, v))
    scores = q @ k.transpose(2, 3) * (1 / torch.sym_sqrt(q.shape[3]) if scale is None else scale)
    if attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        rows, columns = (torch.arange(size, device=q.device) for size in scores.shape[2:])
        scores = torch.where(columns <= rows[:, None], scores, -math.inf)
    most = scores.amax(3, keepdim=True)
    # A query that may attend to nothing gives zeros.
    is_blind = most == -math.inf
    most = torch.where(is_blind, 0.0, most)
    weights = (scores - most).exp()
    total = torch.where(is_blind, 1.0, weights.sum(3, keepdim=True))
    result = (weights @ v / total).to(query.dtype)
    return _laid_out(result, layout.order(query)), _laid_out((most + total.log()).squeeze(3), [0, 2, 1])


def _for_each_head(x: Tensor, heads: Any) -> Tensor:
    batch, groups, *rest = x.shape
    return x[:, :, None].expand(batch, groups, heads // groups, *rest).flatten(1, 2)


def _laid_out(x: Tensor, axes: layout.Order) -> Tensor:
    dense: Tensor = layout.row_major(x, axes)
    return dense if axes is None else dense.permute(layout.inverse(axes))


def multi_head(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim: int,
    num_head: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The kernel takes any nonzero element of the mask to hide its key."""
    q, k, v = (
        functional.linear(*operands).unflatten(2, (num_head, -1)).transpose(1, 2)
        for operands in zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3))
    )
    scores = q / math.sqrt(embed_dim // num_head) @ k.transpose(2, 3)
    if mask is not None:
        is_hidden = (mask[:, None, None] if mask_type == _MASK_OF_KEYS else mask) != 0
        scores = torch.where(is_hidden, -math.inf, scores)
    weights = scores.softmax(3)
    result = functional.linear((weights @ v).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    if not need_weights:
        return result, query.new_empty(0)
    return result, weights.mean(1) if average_attn_weights else weights


def encoder_layer(
    src: Tensor,
    embed_dim: int,
    num_heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        weights = qkv_weight, qkv_bias, proj_weight, proj_bias
        return multi_head(x, x, x, embed_dim, num_heads, *weights, mask, False, False, mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        hidden = activation(functional.linear(x, ffn_weight_1, ffn_bias_1))
        return functional.linear(hidden, ffn_weight_2, ffn_bias_2)

    x = src
    for block, *affine in ((attend, norm_weight_1, norm_bias_1), (feed_forward, norm_weight_2, norm_bias_2)):
        if norm_first:
            x = x + block(functional.layer_norm(x, (embed_dim,), *affine, eps))
        else:
            x = functional.layer_norm(x + block(x), (embed_dim,), *affine, eps)
    return x.contiguous()
