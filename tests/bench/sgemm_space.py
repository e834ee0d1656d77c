"""Times every valid point of plugins/examples/sgemm.cu with CuPy, as the referee of tune_sgemm.py.

NVRTC compiles the points, as it does for both tuners, since nvcc makes other machine code of the
same source. That takes about twenty minutes of one core, and is kept in KGAUGE_TEST_CACHE, which
you should empty if NVRTC changes. Run this file alone to do it, which needs no GPU. It needs
cuda-bindings from PyPI.
"""

import hashlib
import io
import itertools
import json
import re
import statistics
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import sgemm
from support.compile import cache_folder, gpu_arch

TEXT = sgemm.SOURCE.read_text()
CODE = TEXT[TEXT.index("constexpr") :]
N = sgemm.SIZES["n"]
ROUNDS, WORTH_ROUNDS = 21, 1.1
(VARIANT,) = json.loads(re.search(r"/\* kgauge(.*?)\*/", TEXT, re.S)[1])["variants"]
RULES = " and ".join(VARIANT["constraints"]).replace("&&", "and").replace("/", "//")
POINTS = [
    point
    for point in itertools.product(*sgemm.SPACE.values())
    if eval(RULES, sgemm.SIZES | dict(zip(sgemm.SPACE, point, strict=True)))
]


def cubin_of(point):
    from cuda.bindings import nvrtc

    options = [f"-D{name.upper()}={value}" for name, value in zip(sgemm.SPACE, point, strict=True)]
    options += ["--std=c++17", f"-arch=sm_{gpu_arch()}"]
    _, program = nvrtc.nvrtcCreateProgram(CODE.encode(), b"sgemm.cu", 0, [], [])
    (failure,) = nvrtc.nvrtcCompileProgram(program, len(options), list(map(str.encode, options)))
    assert not failure, (point, failure)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return cubin


def compile_all():
    """An archive of the points' cubins, each named by its number."""
    key = hashlib.sha256(json.dumps([CODE, POINTS, gpu_arch()]).encode()).hexdigest()[:24]
    path = cache_folder() / f"{key}.tar.xz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with ProcessPoolExecutor() as pool, tarfile.open(partial, "w:xz") as archive:
            for number, cubin in enumerate(pool.map(cubin_of, POINTS)):
                member = tarfile.TarInfo(str(number))
                member.size = len(cubin)
                archive.addfile(member, io.BytesIO(cubin))
        partial.replace(path)
    return path


def measure_all():
    """Each point's time in milliseconds. Those near the best are timed many times, in turns."""
    import cupy
    import numpy

    with tempfile.TemporaryDirectory() as folder, tarfile.open(compile_all()) as archive:
        archive.extractall(folder, filter="data")
        files = [f"{folder}/{number}" for number in range(len(POINTS))]
        kernels = [cupy.RawModule(path=file).get_function("sgemm") for file in files]
    a, b, c = map(cupy.asarray, numpy.random.uniform(-1, 1, (3, N, N)).astype("f4"))
    start, end = cupy.cuda.Event(), cupy.cuda.Event()

    def once(number):
        """The first launch warms the cache, and keeps the GPU busy while the second is queued."""
        bm, bn, _, tm, tn, *_ = POINTS[number]
        kernel = kernels[number]
        launch = (N // bn, N // bm), (bm * bn // (tm * tn),), (a, b, c, *[numpy.int32(N)] * 2)
        kernel(*launch)
        start.record()
        kernel(*launch)
        end.record()
        end.synchronize()
        time.sleep(0.001)  # so that the card stays below its power limit
        return cupy.cuda.get_elapsed_time(start, end)

    times = [once(number) for number in range(len(POINTS))]
    limit = WORTH_ROUNDS * min(times)
    near = [number for number, each in enumerate(times) if each < limit]
    rounds = [[once(number) for number in near] for _ in range(ROUNDS)]
    for number, each in zip(near, zip(*rounds, strict=True), strict=True):
        times[number] = statistics.median(each)
    return dict(zip(POINTS, times, strict=True))


if __name__ == "__main__":
    print(f"{len(POINTS)} points are in {compile_all()}")
