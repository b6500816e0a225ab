"""ONNX's attention and rotary embedding."""

import treadle
from onnx_nodes import adapter, in_scope


def by_head(x, heads):
    """[batch, length, heads * size] as [batch, heads, length, size]. Four axes are that already."""
    return x if x.ndim == 4 else x.reshape((*x.shape[:2], heads, -1)).permute((0, 2, 1, 3))


def shaped_like(given, result):
    return result if given.ndim == 4 else result.permute((0, 2, 1, 3)).reshape((*given.shape[:2], -1))


def with_room(past, new):
    return treadle.empty(
        (*new.shape[:2], past.shape[2] + new.shape[2], new.shape[3]), dtype=new.dtype, device=new.device
    )


@adapter("Attention")
def attention(q, k, v, mask=None, past_keys=None, past_values=None, lengths=None, *, node, **attributes):
    in_scope(not any(node.outputs[3:]), "the scores as an output")
    queries = by_head(q, attributes.get("q_num_heads"))
    k, v = (by_head(x, attributes.get("kv_num_heads")) for x in (k, v))
    sides = (attributes.get(f"{side}_window_size", -1) for side in ("left", "right"))
    options = {"key_lengths": lengths, "soft_cap": attributes.get("softcap", 0)}
    options |= {"causal_offset": 0 if lengths is None else None, "window": [None if n < 0 else n for n in sides]}
    if past_keys is not None:
        options |= {"causal_offset": past_keys.shape[2], "new_keys": k, "new_values": v}
        k, v = with_room(past_keys, k), with_room(past_values, v)
        treadle.append_cache(past_keys, past_values, k, v)
    if mask is not None and mask.shape[-1] < k.shape[2]:
        # The keys past the end of a mask are hidden.
        whole = treadle.zeros((*mask.shape[:-1], k.shape[2]), dtype=mask.dtype, device=mask.device)
        if mask.dtype != treadle.bool:
            whole[...] = float("-inf")
        whole[..., : mask.shape[-1]] = mask
        mask = whole
    result = treadle.attention(
        queries, k, v, mask, bool(attributes.get("is_causal")), attributes.get("scale"), **options
    )
    return shaped_like(q, result), k, v


@adapter("RotaryEmbedding")
def rotary_embedding(x, cos, sin, position_ids=None, *, interleaved=0, num_heads=0, rotary_embedding_dim=0):
    options = {"position_ids": position_ids, "size": rotary_embedding_dim, "interleaved": bool(interleaved)}
    return shaped_like(x, treadle.rotary_embedding(by_head(x, num_heads), cos, sin, **options))
