"""What every family promises about memory and about failing."""

import numpy as np
import pytest

import treadle
from support import assert_close, place, random

pytestmark = pytest.mark.newest

# One call of each family on an array [1, 4, 8, 8], which is transposed so that most need working memory.
CALLS = {
    "attention": lambda x: treadle.attention(x, x, x),
    "conv": lambda x: treadle.conv2d(x, x[:, :, :3, :3]),
    "elementwise": lambda x: x + x.mT,
    "fft": lambda x: treadle.fft.rfft(x),
    "gather": lambda x: treadle.take(x, np.arange(2), 1),
    "gemm": lambda x: x @ x,
    "int8": lambda x: treadle.int8_matmul(*[treadle.dynamic_quantize(x)[0]] * 2),
    "layout": lambda x: treadle.concat([x, x]),
    "norm": lambda x: treadle.layer_norm(treadle.softmax(x)),
    "pool": lambda x: treadle.max_pool2d(x, 2),
    "recurrent": lambda x: treadle.rnn(x[0], x[0, :1], x[0, 1:2]),
    "reduce": lambda x: treadle.sum(x, (1, 3)),
    "scan": lambda x: treadle.cumulative_sum(x, 1),
    "sort": lambda x: treadle.sort(x),
}


@pytest.mark.devices("cpu", "cuda", "vulkan")
@pytest.mark.parametrize("family", CALLS)
def test_nothing_is_allocated_once_warm(device, rng, family):
    x, counts = place(random(rng, (1, 4, 8, 8)), device).mT, []
    for _ in range(12):
        CALLS[family](x)
        device.wait()
        use = device.memory()
        counts.append((use.driver_allocations, use.in_use))
    assert len(set(counts[2:])) == 1


def test_a_sum_whose_working_memory_fails_spoils_nothing(device):
    x = place(np.float32([[1, 2], [3, 4]]), device)
    with device.record() as commands:
        before = treadle.sum(x)
        # No strides join the first axis and the last, so 16 TB would have to be copied.
        with pytest.raises(treadle.OutOfMemory):
            treadle.sum(x[:, None, None].broadcast_to((2, 1 << 20, 1 << 20, 2)), (0, 2))
        after = treadle.sum(x, 0)
    device.submit(commands)
    assert_close(before, 10)
    assert_close(after, [4, 6])


def test_a_call_that_fails_half_way_records_nothing(device):
    out = treadle.zeros((2, 2), device=device)
    with device.record() as commands, pytest.raises(treadle.Unsupported, match="variant"):
        # The bias is copied to the output before the variant is looked at.
        treadle.matmul(out.T + 1, out + 1, bias=np.ones((2, 2), np.float32), out=out, variant="portable 1x1")
    device.submit(commands)
    assert_close(out, np.zeros((2, 2)))
