"""MatMul and Gemm."""

import treadle

from . import adapter


@adapter("MatMul")
def matmul(a, b):
    return treadle.matmul(a, b)


@adapter("Gemm")
def gemm(a, b, c=None, *, alpha=1.0, beta=1.0, transA=0, transB=0):
    return treadle.matmul(a.mT if transA else a, b.mT if transB else b, alpha=alpha, beta=beta, bias=c)
