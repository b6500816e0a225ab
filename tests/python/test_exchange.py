"""Arrays shared with other libraries through DLPack."""

import gc

import numpy as np
import pytest

import treadle
from support import assert_same_bits, place, random

pytestmark = pytest.mark.newest


@pytest.mark.devices("cpu")
def test_the_cpu_shares_memory_both_ways(device):
    values = np.zeros((4, 6), np.float32)
    array = treadle.from_dlpack(values[1:, ::2])
    array[...] = 7
    assert values.sum() == 63
    back = np.from_dlpack(array)
    assert np.shares_memory(back, values)
    del values, array
    gc.collect()
    assert back.tolist() == [[7] * 3] * 3


@pytest.mark.devices("cpu")
def test_memory_that_is_read_only_is_never_written(device):
    values = np.frombuffer(bytes(8), np.float32)
    treadle.asarray(values, device=device)[...] = 1
    assert values.tolist() == [0, 0]
    with pytest.raises(treadle.ShapeError, match="needs a copy"):
        treadle.asarray(values, device=device, copy=False)


def test_any_device_gives_a_copy_to_the_host(device, rng):
    values = random(rng, (3, 4, 5), "float16")
    for _ in range(6):
        assert_same_bits(np.from_dlpack(place(values, device, rng), device="cpu"), values)


@pytest.mark.devices("cpu", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64", "complex64"])
def test_pytorch_shares_memory_in_order(device, dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(1 << 22, 2, dtype=getattr(torch, dtype), device=device.backend)
    column = treadle.asarray(tensor[:, 1], device=device)
    assert torch.from_dlpack(column).data_ptr() == tensor[:, 1].data_ptr()
    for step in range(1, 5):
        tensor[:, 0] += 1
        column[...] = tensor[:, 0]
        assert bool((torch.from_dlpack(column) == step).all())
