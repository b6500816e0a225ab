"""GPU compute on the CPU, CUDA, Vulkan, WebGPU and OpenCL."""

import ml_dtypes as _ml_dtypes
import numpy as _numpy

from ._treadle import *  # noqa: F403
from ._treadle import __version__ as __version__

bool = _numpy.dtype("bool")
int8 = _numpy.dtype("int8")
int16 = _numpy.dtype("int16")
int32 = _numpy.dtype("int32")
int64 = _numpy.dtype("int64")
uint8 = _numpy.dtype("uint8")
uint16 = _numpy.dtype("uint16")
uint32 = _numpy.dtype("uint32")
uint64 = _numpy.dtype("uint64")
float16 = _numpy.dtype("float16")
bfloat16 = _numpy.dtype(_ml_dtypes.bfloat16)
float32 = _numpy.dtype("float32")
float64 = _numpy.dtype("float64")
complex64 = _numpy.dtype("complex64")
