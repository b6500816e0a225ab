"""Fourier transforms against NumPy's in double precision."""

import numpy as np
import pytest

import treadle
from support import Output, assert_close, assert_same_bits, f32, place, random, refused, variants_of, wide

c64 = treadle.complex64
KINDS = ("fft", "ifft", "rfft", "irfft")
NORMS = ("backward", "ortho", "forward")


def signal(rng, name, shape):
    return random(rng, shape, f32 if name.startswith("r") else c64)


def check(device, rng, name, x, variant=None, **options):
    expected = getattr(np.fft, name)(wide(x), **options)
    out = Output(expected.shape, c64 if expected.dtype.kind == "c" else f32, device, rng)
    getattr(treadle.fft, name)(place(x, device, rng), out=out.array, variant=variant, **options)
    assert_close(out, expected, note=f"{name} {x.shape} {variant} {options}")


def check_length(device, rng, name, before, n, after=(), **options):
    x = signal(rng, name, (*before, n // 2 + 1 if name == "irfft" else n, *after))
    check(device, rng, name, x, n=n, axis=len(before), norm=str(rng.choice(NORMS)), **options)


@pytest.mark.parametrize("name", KINDS)
def test_every_short_length(device, rng, name):
    for n in range(1, 37):
        check_length(device, rng, name, (int(rng.integers(1, 40)),), n)


@pytest.mark.parametrize("name", KINDS)
def test_long_smooth_and_prime_lengths(device, rng, name):
    for n in 64, 128, 512, 1000, 1024, 2048, 2401, 4096, 6561, 8192, 16384, 44100, 97, 1009, 2 * 4099:
        check_length(device, rng, name, (int(rng.choice([1, 5])),), n)


@pytest.mark.parametrize("name", KINDS)
def test_large_prime_factors(device, rng, name):
    """Alone, together, in either of two passes, and on both sides of each limit."""
    for n in 109, 113, 2 * 127, 36 * 23, 11 * 13 * 17, 2 * 61 * 67, 383 * 32, 389 * 32, 113 * 127, 309 * 101, 10007:
        check_length(device, rng, name, (int(rng.choice([1, 7, 40])),), n)
    for n, after in (53, (5,)), (211, (17,)), (31 * 75, (2,)), (1031, (3,)):
        check_length(device, rng, name, (3,), n, after)


@pytest.mark.newest
def test_long_lines_that_are_many_enough_to_stay_whole(device, rng):
    for name, n in ("fft", 8192), ("ifft", 3**5 * 31), ("rfft", 2 * 6250), ("fft", 4093):
        check_length(device, rng, name, (40,), n)


@pytest.mark.newest
def test_many_short_columns(device, rng):
    """Enough for a group to take those of several matrices."""
    for name, n, width in ("fft", 12, 5), ("rfft", 22, 3), ("irfft", 9, 17):
        check_length(device, rng, name, (1001,), n, (width,))


@pytest.mark.newest
def test_chirps_outlive_their_keeping(device, rng):
    """A recording still has the tables that later lengths have pushed out."""
    signals = [signal(rng, "fft", n) for n in range(20, 60)]
    arrays = [place(x, device) for x in signals]
    with device.record() as commands:
        spectra = [treadle.fft.fft(array, variant="bluestein") for array in arrays]
    device.submit(commands).wait()
    for x, array, spectrum in zip(signals, arrays, spectra, strict=True):
        assert_close(spectrum, np.fft.fft(wide(x)))
        assert_same_bits(treadle.fft.fft(array, variant="bluestein"), spectrum)


@pytest.mark.parametrize("name", KINDS)
def test_inner_axes(device, rng, name):
    for before, n, after in ((), 16, (33,)), ((9,), 60, (2,)), ((2,), 1024, (9,)), ((), 4096, (3,)), ((2,), 37, (3, 4)):
        check_length(device, rng, name, before, n, after)


@pytest.mark.newest
@pytest.mark.parametrize("name", KINDS)
def test_every_variant(device, rng, name):
    for variant in variants_of(f"fft.{name}", device):
        for before, n, after in ((), 1, ()), ((20,), 34, ()), ((), 360, ()), ((3,), 105, (10,)), ((70,), 64, ()):
            check_length(device, rng, name, before, n, after, variant=variant)


@pytest.mark.newest
def test_a_million_points_and_three_passes(device, rng):
    on_gpu = device.backend == "cuda"
    check(device, None, "fft", signal(rng, "fft", 1 << (20 if on_gpu else 17)))
    if on_gpu or device.backend == "cpu":
        check(device, None, "ifft", signal(rng, "ifft", 3 << (21 if on_gpu else 19)))


@pytest.mark.newest
@pytest.mark.parametrize("name", KINDS)
def test_several_axes_cut_and_padded(device, rng, name):
    x = signal(rng, name, (3, 12, 17))
    for n in 8, 25:
        check(device, rng, name, x, n=n, axis=1)
    check(device, rng, name + "2", x)
    check(device, rng, name + "2", x, s=(16, 10), norm="ortho")
    check(device, rng, name + "n", x, norm="forward")
    check(device, rng, name + "n", x, s=(20, 5), axes=(2, 0))


@pytest.mark.newest
@pytest.mark.parametrize("name", ["fft", "ifft", "fft2"])
def test_real_input_to_a_complex_transform(device, rng, name):
    for n in 1, 48, 19, 10000:
        check(device, rng, name, random(rng, (3, n)))


@pytest.mark.newest
@pytest.mark.parametrize("n", [4096, 4099, 1 << 16])
def test_twiddles_are_accurate(device, n):
    """An impulse's spectrum is the roots of unity, so an error in one is not averaged away."""
    x = np.zeros(n, c64)
    x[n - 1] = 1
    assert_close(treadle.fft.fft(place(x, device)), np.fft.fft(wide(x)), tolerance=2e-6)


@pytest.mark.newest
def test_nan_stays_in_its_line(device, rng):
    x = random(rng, (5, 64))
    x[2, 7] = np.nan
    spectrum = np.asarray(treadle.fft.rfft(place(x, device)))
    assert np.isnan(spectrum[2]).all()
    assert_close(np.delete(spectrum, 2, 0), np.fft.rfft(wide(np.delete(x, 2, 0))))


@pytest.mark.newest
@pytest.mark.parametrize("n", [7, 1024, 20000, 101])
def test_in_place_and_deterministic(device, rng, n):
    x = signal(rng, "fft", (17, n))
    alone, *batches = (treadle.fft.fft(place(x[-rows:], device), deterministic=True)[-1] for rows in (1, 2, 17))
    for batch in batches:
        assert_same_bits(batch, alone)
    array = place(x, device)
    assert_close(treadle.fft.fft(array, out=array), np.fft.fft(wide(x)))


@pytest.mark.newest
def test_empty_and_refused(device):
    x, z = treadle.zeros((2, 3), device=device), place(np.zeros((2, 1), c64), device)
    assert treadle.fft.rfft(x[:0]).shape == (0, 2)
    assert_close(treadle.fft.rfft(x[:, :0], 4), np.zeros((2, 3), c64))
    for operation, argument, call in [
        ("fft", "axes", lambda: treadle.fft.fft(z, axis=2)),
        ("fft", "axes", lambda: treadle.fft.fftn(z, axes=(1, -1))),
        ("fft", "lengths", lambda: treadle.fft.fft2(z, s=(4,))),
        ("ifft", "lengths", lambda: treadle.fft.ifft(z, 0)),
        ("rfft", "x", lambda: treadle.fft.rfft(z)),
        ("rfft", "x", lambda: treadle.fft.rfft(place(np.zeros(4), device))),
        ("rfft", "out", lambda: treadle.fft.rfft(x, out=z)),
        ("irfft", "x", lambda: treadle.fft.irfft(z)),
    ]:
        with refused(argument, operation=operation):
            call()
    with pytest.raises(treadle.Unsupported, match="268435456"):
        treadle.fft.fft(z, (1 << 28) + 1)
