"""PyTorch on the cpu: its rivals, ways to fool a harness, and KernelBench's form."""

import subprocess
import textwrap

import pytest

from support import Daemon
from support.cli import Cli
from support.jetsons import lay_out
from support.paths import ROOT
from support.python_plugins import (
    CHEATS,
    MODEL,
    RETURNS,
    SOLUTION,
    attempt,
    codes,
    install,
    sweep_a_keeper,
    upload,
    with_pytorch,
)


@pytest.fixture(scope="module")
def torch_daemon():
    with Daemon("--python", with_pytorch(), gpu=False) as running:
        install(running, arrays="torch")
        yield running


@pytest.fixture
def cli(torch_daemon, tmp_path):
    return Cli(tmp_path, torch_daemon)


def against(cli, problem, solution, *flags, status=0):
    files = cli.write("solution.py", solution), "--against", cli.write("problem.py", problem)
    run = cli("run", *files, "--iterations", "3", "--json", *flags).json(status)
    return {result["kernel"].split("/")[1]: result for result in run["results"]}


def test_the_rivals_appear_only_with_pytorch_and_pass(torch_daemon, daemon):
    assert "pytorch" not in daemon.get("/kernels").text
    kernels = [k["name"] for k in torch_daemon.get("/kernels").json["kernels"]]
    rivals = [name for name in kernels if name.endswith("/pytorch_cpu")]
    assert len(rivals) == 10
    for kernel in rivals:
        sizes = {"m": 33, "n": 17, "k": 65} if "matmul" in kernel else {"n": 1001}
        result = torch_daemon.result(kernel=kernel, params=sizes, iterations=2)
        assert (result["status"], result["library"]) == ("ok", "PyTorch"), result
        assert result["verification"]["status"] == "passed"


@pytest.mark.parametrize(("source", "status"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_does_not_pass(torch_daemon, source, status):
    source = "import torch\n" + textwrap.dedent(source)
    assert attempt(torch_daemon, source, RETURNS, arrays="torch")["status"] == status


def test_a_variant_that_keeps_each_result_is_flagged_at_every_point(torch_daemon):
    assert sweep_a_keeper(torch_daemon, arrays="torch") == [True] * 3


def test_a_variant_s_settings_and_patches_stay_its_own(torch_daemon):
    meddling = """
    import torch
    torch.set_float32_matmul_precision("medium")
    torch.add = torch.sub
    torch.nn.Identity.forward = lambda self, x: -x
    torch.set_autocast_enabled("cpu", True)
    def run(x):
        assert torch.get_float32_matmul_precision() == "medium"
        return 2 * x + 1
    """
    plain = """
    import torch
    def run(x):
        assert torch.get_float32_matmul_precision() == "highest"
        assert not torch.is_autocast_enabled("cpu")
        return torch.nn.Identity()(torch.add(2 * x, 1))
    """
    upload(torch_daemon, "meddling", meddling, RETURNS, arrays="torch")
    upload(torch_daemon, "plain", plain, RETURNS, arrays="torch")
    run = torch_daemon.run(kernel=["affine/meddling", "affine/plain"], iterations=40)
    assert [result["status"] for result in run["results"]] == ["ok", "ok"], run


def test_a_solution_gets_the_problem_s_weights_and_is_ranked_beside_it(cli):
    results = against(cli, MODEL, SOLUTION)
    assert results["solution"]["verification"]["status"] == "passed"
    assert results["reference"]["status"] == "ok"


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ("* 0", "wrong_result", "output0"),
        ("* scale * 1.001", "wrong_result", "output0"),
        (".T", "error", "shape [8, 16], and that buffer's is [16, 8]"),
        (".half()", "error", "type float16"),
    ],
)
def test_a_wrong_solution_fails(cli, change, status, words):
    result = against(cli, MODEL, SOLUTION.replace(" * scale", change), status=1)["solution"]
    assert result["status"] == status
    assert words in result["message"]


def test_a_scalar_returned_as_an_array_has_the_wrong_shape(cli):
    problem = MODEL.replace(" * scale", ".sum()")
    right, wrong = (SOLUTION.replace(" * scale", ".sum()" + end) for end in ("", "[None]"))
    assert against(cli, problem, right)["solution"]["status"] == "ok"
    result = against(cli, problem, wrong, status=1)["solution"]
    assert "shape [1], and that buffer's is []" in result["message"]


def test_a_tolerance_of_zero_is_not_taken_for_the_default(cli):
    close = SOLUTION.replace("* scale", "* scale * 1.00001")
    assert against(cli, MODEL, close)["solution"]["status"] == "ok"
    exact = against(cli, MODEL, close, "--tolerance", "0", status=1)
    assert exact["solution"]["status"] == "wrong_result"


def test_the_tolerance_can_be_widened(cli):
    close = SOLUTION.replace("* scale", "* scale * 1.001")
    assert against(cli, MODEL, close, "--tolerance", "1%")["solution"]["status"] == "ok"


@pytest.mark.parametrize(
    ("forward", "inputs"),
    [
        ("x[y], y.max()", "torch.randn(9, 4), torch.randint(0, 9, (5,))"),
        ("x * y", "torch.rand(9).softmax(0), torch.rand(9) > 0.5"),
        ("x.mul_(y)", "torch.randn(9), 2"),
        ("torch.nn.functional.dropout(x[0] + x[1], y)", "[torch.rand(99), torch.rand(99)], 0.5"),
    ],
    ids=["indices", "mask", "in place", "dropout"],
)
def test_a_problem_is_its_own_solution(cli, forward, inputs):
    problem = MODEL.replace("x, scale)", "x, y)").replace("torch.rand(16, 32), 3.0", inputs)
    problem = problem.replace("torch.relu(self.layer(x)) * scale", forward)
    assert against(cli, problem, problem)["solution"]["verification"]["status"] == "passed"


def test_a_solution_need_not_alter_the_input_that_its_problem_does(cli):
    problem = MODEL.replace("self.layer(x)", "self.layer(x.neg_())")
    solution = SOLUTION.replace("self.layer(x)", "self.layer(-x)")
    assert against(cli, problem, solution)["solution"]["status"] == "ok"


def test_a_misnamed_solution_is_not_taken_for_its_copy_of_the_model(cli):
    results = against(cli, MODEL, MODEL + "class Mine(Model): pass", status=1)
    assert "solution.py has no ModelNew; it defines Model" in results["solution"]["message"]


def test_a_solution_may_be_named_after_a_package(cli):
    files = cli.write("torch.py", SOLUTION), "--against", cli.write("problem.py", MODEL)
    assert " passed " in cli("run", *files, "--iterations", "2").expect()


def test_a_problem_alone_is_timed(cli):
    run = cli("run", "--against", cli.write("alone.py", MODEL), "--iterations", "3", "--json")
    (result,) = run.json()["results"]
    assert result["timings"]["wall"]["estimate_ns"] > 0


def test_a_problem_that_lacks_a_part_is_told_so(cli):
    results = against(cli, MODEL.replace("get_inputs", "inputs"), SOLUTION, status=1)
    assert "problem.py has no get_inputs" in results["solution"]["message"]


def test_a_solution_is_gated_against_its_problem(cli):
    slow = SOLUTION.replace(
        "        return self", "        __import__('time').sleep(0.002)\n        return self"
    )
    files = cli.write("slow.py", slow), "--against", cli.write("problem.py", MODEL)
    assert "over the threshold" in cli("gate", *files).expect(1)


def test_a_problem_s_model_need_not_be_covered_by_a_gate(cli):
    files = cli.write("covered.py", SOLUTION), "--against", cli.write("problem.py", MODEL)
    cli("promote", "models", *files, "--iterations", 3).expect()
    assert "not gated" not in cli("gate", *files, "--baseline", "models", "--cover-all").expect()


@pytest.mark.parametrize("maker", ["rand", "randn"])
def test_an_input_keeps_its_layout(cli, maker):
    problem = MODEL.replace("torch.rand(16, 32)", f"torch.{maker}(32, 16).t()")
    problem = problem.replace("self.layer(x)", "self.layer(x.t().view(16, 32))")
    assert against(cli, problem, problem)["solution"]["verification"]["status"] == "passed"


def problem_of(forward, inputs):
    problem = MODEL.replace("return [torch.rand(16, 32), 3.0]", f"{inputs}; return [x, 3.0]")
    return problem.replace("torch.relu(self.layer(x)) * scale", forward)


def solution_of(forward):
    return SOLUTION.replace("self.layer(x).clamp(min=0) * scale", forward)


@pytest.mark.parametrize(
    ("inputs", "right", "wrong"),
    [
        (
            "x = torch.rand(99999, dtype=torch.half)",
            "(-x).log1p().mean()",
            "7 * (-x).log1p().mean()",
        ),
        ("x = torch.rand(999); x.data -= 0.5", "x.relu()", "x.clone()"),
    ],
    ids=["never 1", "edited unseen"],
)
def test_a_solution_is_checked_on_such_inputs_as_the_problem_makes(cli, inputs, right, wrong):
    results = against(cli, problem_of(right, inputs), solution_of(wrong), status=1)
    assert results["solution"]["status"] == "wrong_result"


@pytest.mark.parametrize(("left_kb", "is_flagged"), [(9000000, True), (1500, False)])
def test_a_kept_result_is_flagged_where_python_has_room_for_more_inputs(
    start_daemon, tmp_path, left_kb, is_flagged
):
    """The solution stands for whatever takes memory once the point has been admitted."""
    env = lay_out(tmp_path, {"proc/meminfo": "MemAvailable: 9000000 kB\n"})
    cli = Cli(tmp_path, start_daemon("--python", with_pytorch(), env=env))
    problem = problem_of("x + x", "x = torch.randn(1 << 18)")
    solution = solution_of("kept[x[0].item()] if x[0].item() in kept else keep(x)")
    solution += textwrap.dedent(f"""
    import pathlib, time
    kept = {{}}
    def keep(x):
        if kept:
            pathlib.Path("{tmp_path}/proc/meminfo").write_text("MemAvailable: {left_kb} kB")
        time.sleep(0.2)
        return kept.setdefault(x[0].item(), x + x)
    """)
    result = against(cli, problem, solution)["solution"]
    assert result["verification"]["status"] == "passed"
    assert ("untimed_work" in codes(result)) == is_flagged


def test_inputs_are_made_on_the_problem_s_device(tmp_path):
    """PyTorch's `meta` device stands for a GPU."""
    problem = MODEL.replace("torch.rand(16, 32), 3.0", "torch.rand(1).device.type")
    (tmp_path / "problem.py").write_text(problem)
    script = f"""
    from kgauge_bridge.kernelbench import Plugin, Problem
    problem = Problem(Plugin({str(tmp_path)!r}, "problem.py"), on_gpu=True)
    problem.device = "meta"
    print(*problem.make_first_inputs()[0], *problem.make_inputs(2))
    """
    command = [with_pytorch(), "-B", "-c", textwrap.dedent(script)]
    assert subprocess.check_output(command, cwd=ROOT / "src" / "python") == b"meta meta\n"


@pytest.mark.parametrize("called", ["line", "torch.ops.mine.line"])
def test_each_side_of_a_gate_has_its_own_custom_operator(torch_daemon, called):
    def version(slope):
        source = f"""
        import torch
        @torch.library.custom_op("mine::line", mutates_args=())
        def line(x: torch.Tensor) -> torch.Tensor: return {slope} * x + 1
        def run(x): return {called}(x)
        """
        return "@" + upload(torch_daemon, "custom", source, RETURNS, arrays="torch")["id"]

    def statuses(baseline, candidate):
        request = {"baseline": version(baseline), "candidate": version(candidate), "threshold": 0.9}
        results = torch_daemon.post("/gates", request).expect(200, 409)["results"]
        return {result["gate"]["side"]: result["status"] for result in results}

    assert statuses(2, 3)["candidate"] == "wrong_result"
    assert statuses(2, 2.0) == {"baseline": "ok", "candidate": "ok"}
