"""ONNX's arithmetic, activations, comparisons, logic and conversions."""

import functools

import numpy as np
import onnx

import treadle
from onnx_nodes import adapter, in_scope

# The operators that are one function, with its attributes' names.
SAME_NAME = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Equal Erf Exp Floor Greater IsNaN Less
    Log Mish Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh
    Where Clip Gelu"""
FUNCTIONS = {operator: operator.lower() for operator in SAME_NAME.split()} | {
    "And": "logical_and",
    "BitwiseAnd": "bitwise_and",
    "BitwiseNot": "bitwise_invert",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Div": "quotient",
    "GreaterOrEqual": "greater_equal",
    "HardSigmoid": "hard_sigmoid",
    "HardSwish": "hard_swish",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Neg": "negative",
    "Not": "logical_not",
    "Or": "logical_or",
    "Sub": "subtract",
    "ThresholdedRelu": "thresholded_relu",
    "Xor": "logical_xor",
}


def require_no_double(*types):
    in_scope(treadle.float64 not in types, "arithmetic in f64")


@adapter(*FUNCTIONS)
def function(*inputs, node, **attributes):
    require_no_double(*(x.dtype for x in inputs if x is not None))
    result = getattr(treadle, FUNCTIONS[node.operator])(*inputs, **attributes)
    # A power has the type of its base.
    return treadle.astype(result, inputs[0].dtype) if node.operator == "Pow" else result


@adapter("LeakyRelu")
def leaky_relu(x, *, alpha=None):
    return treadle.leaky_relu(x, alpha)


@adapter("Sum", "Mean", "Min", "Max")
def fold(*inputs, node):
    require_no_double(inputs[0].dtype)
    step = {"Min": treadle.minimum, "Max": treadle.maximum}.get(node.operator, treadle.add)
    result = functools.reduce(step, inputs[1:], treadle.astype(inputs[0], inputs[0].dtype))
    return result / len(inputs) if node.operator == "Mean" else result


@adapter("Mod")
def mod(a, b, *, fmod=0):
    require_no_double(a.dtype)
    return (treadle.fmod if fmod else treadle.remainder)(a, b)


@adapter("BitShift")
def bit_shift(a, b, *, direction):
    return a << b if direction == "LEFT" else a >> b


@adapter("IsInf")
def is_inf(x, *, detect_negative=1, detect_positive=1):
    if detect_negative and detect_positive:
        return treadle.isinf(x)
    return x == (np.inf if detect_positive else -np.inf)


@adapter("Cast", "CastLike")
def cast(x, like=None, *, to=None):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(to) if like is None else like.dtype
    require_no_double(x.dtype, dtype)
    return treadle.astype(x, dtype)


@adapter("ConstantOfShape")
def constant_of_shape(shape, *, value):
    return treadle.full(shape.tolist(), value.item(), dtype=value.dtype, device=shape.device)


@adapter("Range")
def range_(start, limit, delta, *, stash_type=1):
    return treadle.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype, device=start.device)
