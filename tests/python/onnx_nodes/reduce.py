"""ONNX's reductions, softmax and norms."""

import numpy as np

import treadle
from onnx_nodes import adapter, in_scope

REDUCTIONS = {
    "ReduceSum": "sum",
    "ReduceMean": "mean",
    "ReduceMin": "min",
    "ReduceMax": "max",
    "ReduceProd": "prod",
    "ReduceL1": "l1",
    "ReduceL2": "l2",
    "ReduceSumSquare": "sum_square",
    "ReduceLogSum": "log_sum",
    "ReduceLogSumExp": "log_sum_exp",
}


@adapter(*REDUCTIONS)
def reduce(x, given_axes=None, *, node, axes=(), keepdims=1, noop_with_empty_axes=0):
    in_scope(x.dtype != treadle.float64, "the type float64")
    axes = tuple(axes if given_axes is None else np.asarray(given_axes).tolist())
    axes = axes if axes or noop_with_empty_axes else None
    return treadle.reduce(x, REDUCTIONS[node.operator], axes, keepdims=bool(keepdims))


@adapter("ArgMin", "ArgMax")
def search(x, *, node, axis=0, keepdims=1, select_last_index=0):
    return getattr(treadle, node.operator.lower())(x, axis, keepdims=bool(keepdims), last=bool(select_last_index))


@adapter("Softmax", "LogSoftmax")
def softmax(x, *, node, axis=-1):
    in_scope(x.dtype != treadle.float64, "the type float64")
    return (treadle.softmax if node.operator == "Softmax" else treadle.log_softmax)(x, axis)


@adapter("LayerNormalization")
def layer_norm(x, weight, bias=None, *, axis=-1, epsilon=1e-5):
    return treadle.layer_norm(x, x.shape[axis:], weight, bias, epsilon, return_stats=True)


@adapter("RMSNormalization")
def rms_norm(x, weight, *, axis=-1, epsilon=1e-5):
    return treadle.rms_norm(x, x.shape[axis:], weight, epsilon)


@adapter("GroupNormalization")
def group_norm(x, weight, bias, *, num_groups, epsilon=1e-5):
    return treadle.group_norm(x, num_groups, weight, bias, epsilon)


@adapter("InstanceNormalization")
def instance_norm(x, weight, bias, *, epsilon=1e-5):
    return treadle.instance_norm(x, weight=weight, bias=bias, eps=epsilon)


@adapter("BatchNormalization")
def batch_norm(x, weight, bias, mean, variance, *, epsilon=1e-5, training_mode=0):
    in_scope(not training_mode, "training")
    return treadle.batch_norm(x, mean, variance, weight, bias, eps=epsilon)
