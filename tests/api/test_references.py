"""The CPU variants, which are the truth for every other, against NumPy."""

import ctypes

import numpy as np
import pytest

from support import binary

# One, primes, one over a vector, and enough for several threads.
SIZES = [1, 2, 7, 9, 1031, 1000003]
SHAPES = [(1, 1, 1), (3, 5, 7), (1, 257, 2), (67, 1, 1031), (131, 523, 257)]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def call(folder, function, *args):
    """Calls into the build's own CPU plugin. Arrays go by address, and numbers as int64_t."""
    plugins = binary().parent / "kernels"
    if not plugins.is_dir():
        pytest.skip("needs a build folder, not an installed binary")
    values = [
        ctypes.c_int64(arg) if isinstance(arg, int) else ctypes.c_void_p(arg.ctypes.data)
        for arg in args
    ]
    getattr(ctypes.CDLL(str(plugins / f"{folder}_cpu.so")), function)(*values)


def poisoned(shape, dtype):
    return np.full(shape, 113, dtype)


def uniform(rng, shape, dtype=np.float32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def fractions(rng, n):
    """Floats whose sums are exact in double precision but not in single, and their numerators."""
    numerators = rng.integers(0, 1 << 24, n)
    return (numerators / (1 << 24)).astype(np.float32), numerators


@pytest.mark.parametrize("n", [*SIZES, 3000017])
@pytest.mark.parametrize("twin", ["", "_untimed"])
def test_vector_add(rng, n, twin):
    a, b, c = uniform(rng, n), uniform(rng, n), poisoned(n, np.float32)
    call("vector_add", f"vector_add_reference{twin}", a, b, c, n)
    np.testing.assert_array_equal(c, a + b)


@pytest.mark.parametrize("n", [*SIZES, 3000017])
@pytest.mark.parametrize("twin", ["", "_untimed"])
def test_relu(rng, n, twin):
    x, y = uniform(rng, n), poisoned(n, np.float32)
    call("relu", f"relu_reference{twin}", x, y, n)
    np.testing.assert_array_equal(y, np.maximum(x, 0))


@pytest.mark.parametrize("n", SIZES)
def test_reduce_rounds_only_once(rng, n):
    (x, numerators), total = fractions(rng, n), poisoned(1, np.float32)
    call("reduce", "reduce_reference", x, total, n)
    assert total[0] == np.float32(numerators.sum() / (1 << 24))


@pytest.mark.parametrize("n", SIZES)
def test_reduce_i32_wraps(rng, n):
    x, total = rng.integers(-(1 << 31), 1 << 31, n, np.int32), poisoned(1, np.int32)
    call("reduce", "reduce_i32_reference", x, total, n)
    assert total[0] == x.sum(dtype=np.int64).astype(np.int32)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("problem", ["scan", "scan_exclusive"])
def test_scan_rounds_only_once(rng, problem, n):
    (x, numerators), y = fractions(rng, n), poisoned(n, np.float32)
    call("scan", f"{problem}_reference", x, y, n)
    sums = numerators.cumsum() - (numerators if problem == "scan_exclusive" else 0)
    np.testing.assert_array_equal(y, (sums / (1 << 24)).astype(np.float32))


@pytest.mark.parametrize("n", SIZES)
def test_histogram(rng, n):
    x, counts = rng.integers(0, 256, n, np.uint8), poisoned(256, np.uint32)
    call("histogram", "histogram_reference", x, counts, n)
    np.testing.assert_array_equal(counts, np.bincount(x, minlength=256))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("bounds", [(-9, 0), (-9, 9), (-999, 1), (1, 9)])
@pytest.mark.parametrize("variant", ["reference", "threaded"])
def test_compact_keeps_positives_in_order(rng, variant, bounds, n):
    x = rng.integers(*bounds, n, np.int32, endpoint=True)
    kept, count = poisoned(n + 1, np.int32), poisoned(1, np.int64)
    call("compact", f"compact_{variant}", x, kept, count, n)
    np.testing.assert_array_equal(kept[: count[0]], x[x > 0])
    assert kept[n] == poisoned(1, np.int32)[0]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("problem", "dtype"), [("matmul", np.float32), ("matmul_f16", np.float16)])
def test_matmul_is_within_one_rounding(rng, problem, dtype, shape):
    m, n, k = shape
    a, b, c = uniform(rng, (m, k), dtype), uniform(rng, (k, n), dtype), poisoned((m, n), dtype)
    call(problem, f"{problem}_reference", a, b, c, m, n, k)
    expected = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_array_max_ulp(c, expected.astype(dtype), maxulp=1)
