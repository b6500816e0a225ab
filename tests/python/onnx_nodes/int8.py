"""ONNX's operators on quantised values."""

import onnx

import treadle
from onnx_nodes import adapter


def type_of(code):
    return onnx.helper.tensor_dtype_to_np_dtype(code) if code else None


@adapter("QuantizeLinear")
def quantize(x, scale, zero_point=None, *, axis=1, block_size=0, output_dtype=0):
    return treadle.quantize(x, scale, zero_point, axis=axis, block_size=block_size, dtype=type_of(output_dtype))


@adapter("DequantizeLinear")
def dequantize(x, scale, zero_point=None, *, axis=1, block_size=0, output_dtype=0):
    return treadle.dequantize(x, scale, zero_point, axis=axis, block_size=block_size, dtype=type_of(output_dtype))


@adapter("DynamicQuantizeLinear")
def dynamic_quantize(x):
    return treadle.dynamic_quantize(x)


@adapter("MatMulInteger")
def matmul_integer(a, b, a_zero_point=None, b_zero_point=None):
    return treadle.int8_matmul(a, b, a_zero_point=a_zero_point, b_zero_point=b_zero_point)


@adapter("QLinearMatMul", slack=1)
def linear_matmul(a, a_scale, a_zero_point, b, b_scale, b_zero_point, scale, zero_point):
    terms = {"a_scale": a_scale, "a_zero_point": a_zero_point, "b_scale": b_scale, "b_zero_point": b_zero_point}
    return treadle.int8_matmul(a, b, **terms, scale=scale, zero_point=zero_point)


def convolve(x, w, terms, *, auto_pad="NOTSET", group=1, kernel_shape=None, strides=1, pads=0, dilations=1):
    assert kernel_shape is None or tuple(kernel_shape) == w.shape[2:]
    padding = auto_pad.lower() if auto_pad.startswith("SAME") else pads
    return treadle.int8_conv(x, w, stride=strides, padding=padding, dilation=dilations, groups=group, **terms)


@adapter("ConvInteger")
def conv_integer(x, w, x_zero_point=None, w_zero_point=None, **attributes):
    return convolve(x, w, {"x_zero_point": x_zero_point, "w_zero_point": w_zero_point}, **attributes)


@adapter("QLinearConv", slack=1)
def linear_conv(x, x_scale, x_zero_point, w, w_scale, w_zero_point, scale, zero_point, bias=None, **attributes):
    terms = {"x_scale": x_scale, "x_zero_point": x_zero_point, "w_scale": w_scale, "w_zero_point": w_zero_point}
    return convolve(x, w, terms | {"scale": scale, "zero_point": zero_point, "bias": bias}, **attributes)
