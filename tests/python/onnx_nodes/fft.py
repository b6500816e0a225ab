"""ONNX's Fourier transform, whose signals have a last axis for real and imaginary parts."""

import treadle
from onnx_nodes import adapter


@adapter("DFT")
def dft(x, length=None, given_axis=None, *, node, axis=None, inverse=0, onesided=0):
    if axis is None:
        axis = given_axis.item() if given_axis is not None else -2 if node.opset >= 20 else 1
    signal = (x if x.shape[-1] == 1 else treadle.copy(x).view(treadle.complex64))[..., 0]
    transform = getattr(treadle.fft, "i" * inverse + "r" * onesided + "fft")
    result = transform(signal, None if length is None else length.item(), axis % x.ndim)
    return result.reshape(*result.shape, 1).view(treadle.float32)
