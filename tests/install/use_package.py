"""Uses the installed package in a process that already has the machine's libstdc++, however old."""

import ctypes
import glob
import platform
import re
import sys

for machines in glob.glob(f"/usr/lib/{platform.machine()}-linux-gnu/libstdc++.so.6") + glob.glob(
    "/usr/lib64/libstdc++.so.6"
):
    ctypes.CDLL(machines, ctypes.RTLD_GLOBAL)

import ml_dtypes  # noqa: E402, F401
import numpy  # noqa: E402


def libraries():
    with open("/proc/self/maps") as maps:
        return set(re.findall(r"/.*\.so.*", maps.read()))


before = libraries()
import treadle  # noqa: E402

strangers = {name for name in libraries() - before if not name.startswith(sys.prefix)}
assert not {name for name in strangers if not re.search(r"/lib(dl|m|pthread|rt)\.so", name)}, strangers

matrix = numpy.array([[1, 2], [3, 4]], "float32")
treadle.compile_file("project/scale.cpp").kernel()(4, matrix.reshape(4), 2.0)
print(numpy.asarray(treadle.matmul(matrix, matrix)).tolist())
# Enough work for every thread.
ones = numpy.ones((512, 512), "float32")
assert (numpy.asarray(treadle.matmul(ones, ones, device="cpu")) == 512).all()
try:
    treadle.matmul(matrix, ones)
except treadle.ShapeError:
    print("refused")
