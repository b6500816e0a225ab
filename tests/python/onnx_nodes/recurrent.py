"""ONNX's recurrent layers."""

import treadle
from onnx_nodes import adapter


@adapter("RNN", "GRU", "LSTM")
def layer(x, w, r, bias=None, lengths=None, initial_h=None, *own, node, hidden_size, layout=0, **attributes):
    assert hidden_size == r.shape[2]
    attributes |= dict(zip(("initial_c", "peepholes"), own, strict=False))
    run = getattr(treadle, node.operator.lower())
    return run(x, w, r, bias, lengths, initial_h, batch_first=bool(layout), **attributes)
