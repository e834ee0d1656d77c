"""The PyTorch program that record.py records. Its argument is a function's name."""

import json
import statistics
import sys
import time

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.manual_seed(1)
torch.set_default_device("cuda")


def libraries():
    for dtype in torch.float32, torch.float16, torch.bfloat16, torch.float64:
        torch.randn(512, 256, dtype=dtype) @ torch.randn(256, 384, dtype=dtype)
    torch.bmm(torch.randn(8, 64, 32), torch.randn(8, 32, 48))
    torch.randn(1024, 512) @ torch.randn(512)
    q, k, v = (torch.randn(2, 4, 256, 64, dtype=torch.float16) for _ in range(3))
    for backend in (
        SDPBackend.FLASH_ATTENTION,
        SDPBackend.EFFICIENT_ATTENTION,
        SDPBackend.CUDNN_ATTENTION,
    ):
        with sdpa_kernel(backend):
            functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    values = torch.randn(100_000)
    values.sort()
    values.cumsum(0)
    values.topk(16)
    values[values > 1].sum()


def training_step():
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(16 * 16 * 16, 64), nn.LayerNorm(64), nn.GELU(), nn.Dropout(0.1),
        nn.Linear(64, 10),
    )  # fmt: skip
    optimizer = torch.optim.AdamW(model.parameters())
    loss = functional.cross_entropy(model(torch.randn(16, 3, 32, 32)), torch.randint(10, (16,)))
    loss.backward()
    optimizer.step()


def triton_with_tma():
    import triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def doubles_by_tma(source, target):
        corner = [tl.program_id(0) * 32, tl.program_id(1) * 64]
        target.store(corner, source.load(corner) * 2)

    x, y = torch.randn(256, 512), torch.empty(256, 512)
    doubles_by_tma[8, 8](*(TensorDescriptor.from_tensor(t, [32, 64]) for t in (x, y)))
    assert torch.equal(y, 2 * x)


def compiled():
    fused = torch.compile(lambda x: (x.sin() * x).softmax(-1))
    fused(torch.randn(128, 1000))


def graph():
    x, captured = torch.rand(4096), torch.cuda.CUDAGraph()
    y = x.clone()
    with torch.cuda.graph(captured):
        y.tanh_().atan_()
    captured.replay()
    assert torch.equal(y, x.tanh().atan())


def variety():
    for part in libraries, training_step, triton_with_tma, compiled, graph:
        part()
    torch.cuda.synchronize()


def loop_us(operation, *, held, launches=20):
    """The median of some short loops, with a rest before each, since kgauge's samples have one.
    A held loop starts once all of it is queued, so the GPU never waits for Python."""
    times = []
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(9):
        time.sleep(0.05)
        if held:
            torch.cuda._sleep(4_000_000)  # cycles
        operation()
        start.record()
        for _ in range(launches):
            operation()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / launches)
    return statistics.median(times)


def loops():
    """Prints the held and free times of operations of one kernel each, by a pattern for it."""
    a, x = torch.randn(2048, 2048), torch.randn(8192, 4096)
    c, y = torch.empty_like(a), torch.empty_like(x)
    q = torch.randn(4, 16, 2048, 64, dtype=torch.float16)
    operations = {
        "*gemm*": lambda: torch.mm(a, a, out=c),
        "*[sS]oft[mM]ax*": lambda: torch.softmax(x, -1, out=y),
        "*Gelu*": lambda: functional.gelu(x),
        "*flash_fwd*": lambda: functional.scaled_dot_product_attention(q, q, q),
    }
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        times = {
            pattern: [loop_us(run, held=held) for held in (True, False)]
            for pattern, run in operations.items()
        }
    print(json.dumps(times))


def launches():
    x = torch.ones(1024)
    for _ in range(50_000):
        x.neg_()
        x.abs_()
    x.exp_()
    torch.cuda.synchronize()


globals()[sys.argv[1]]()
