"""Python plugins on the cpu, with NumPy."""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from support import Daemon, suites
from support.cli import Cli
from support.doubling import QUICK, processes, until
from support.python_plugins import RETURNS, WRITES, attempt, codes, install, upload

RIGHT = "def run(x, y): y[...] = 2 * x + 1"


@pytest.fixture(scope="module")
def python():
    with Daemon("--python", sys.executable, gpu=False) as running:
        install(running)
        yield running


def passes(result):
    assert (result["status"], result["verification"]["status"]) == ("ok", "passed"), result
    return True


def python_parents(daemon):
    family, found = processes(parent=daemon.pid), []
    for pid in family:
        family += processes(parent=pid)
        with contextlib.suppress(OSError):  # a worker may be ending
            found += [pid] if Path(f"/proc/{pid}/comm").read_text() == "kgauge-python\n" else []
    return found


def test_a_function_gets_the_buffers_themselves_in_their_shape(python):
    source = """
    def run(x, y):
        assert x.shape == (30, 100) and x.dtype == "float32" and not y.flags.owndata
        y[...] = 2 * x + 1
    """
    assert passes(attempt(python, source))


def test_a_wrong_element_is_found(python):
    result = attempt(python, RIGHT + "; y[7, 3] = 0")
    assert result["status"] == "wrong_result"
    assert "703" in json.dumps(result["verification"])


def test_a_returned_array_is_copied_outside_the_timed_span(python):
    source = """
    import numpy
    kept = {}
    def run(x):
        if not kept:
            kept["y"] = numpy.ones(x.shape, x.dtype)
        return kept["y"]
    """
    problem = {
        "name": "ones",
        "params": {"n": 1 << 24},
        "buffers": [
            {"name": "x", "type": "f32", "count": "n", "role": "in"},
            {"name": "y", "type": "f32", "count": "n", "role": "out"},
        ],
    }
    variant = {"problem": "ones", "name": "kept", "runs_on": "cpu", "steps": [RETURNS]}
    manifest = {"name": "ones", "problems": [problem], "variants": [variant]}
    python.upload(("ones.py", source.replace("\n    ", "\n")), manifest)
    result = python.result(kernel="ones/kept", iterations=5, cache="hot")
    assert result["timings"]["wall"]["min_ns"] < 500_000  # copying 64 MiB takes several times that


def test_scalars_offsets_and_sizes_reach_the_function(python):
    source = """
    def run(x, y, tail, factor, count, *, columns, rows=None):
        assert (factor, count, columns, rows, tail.shape) == (2.0, 3000, 100, None, (2990,))
        assert type(count) is int and tail[0] == x[0, 10]
        y[...] = factor * x + 1
    """
    args = ["x", "y", {"buffer": "x", "offset": 10}, {"f32": 2}, {"i32": "rows * columns"}]
    assert passes(attempt(python, source, {"call": "run", "args": args}))


def test_a_variant_s_parameter_is_swept(python):
    source = "def run(x, y, factor): y[...] = factor * x + 1"
    upload(python, "swept", source, params={"factor": 2})
    run = python.run(kernel="affine/swept", params={"factor": [1, 2, 3]}, iterations=2)
    assert [result["status"] for result in run["results"]] == ["wrong_result", "ok", "wrong_result"]


def test_setup_s_result_is_the_state_and_teardown_gets_it(python):
    source = """
    def begin(x): return {"factor": 2}
    def run(state, x, y): y[...] = state["factor"] * x + 1
    def end(state): print("ended with", state)
    """
    result = attempt(
        python,
        source,
        {"call": "run", "args": ["state", "x", "y"]},
        setup={"call": "begin", "args": ["x"]},
        teardown={"call": "end", "args": ["state"]},
    )
    assert passes(result)
    assert "ended with {'factor': 2}" in result["log"]


def test_python_is_the_truth_for_c_and_c_for_python(python):
    code = "void run(float *x, float *y, int n) { while (n--) y[n] = 2 * x[n] + %d; }"
    step = {"call": "run", "args": ["x", "y", {"i32": "rows * columns"}]}
    for offset, status in (1, "ok"), (2, "wrong_result"):
        variant = {"problem": "affine", "name": "in_c", "runs_on": "cpu", "steps": [step]}
        python.upload(("in_c.c", code % offset), {"name": "in_c", "variants": [variant]})
        assert python.result(kernel="affine/in_c", iterations=2)["status"] == status
    step = {"call": "add", "args": ["a", "b"], "returns": ["c"]}
    variant = {"problem": "vector_add", "name": "numpy", "runs_on": "cpu", "steps": [step]}
    python.upload(("add.py", "from numpy import add"), {"name": "add", "variants": [variant]})
    assert passes(python.result(kernel="vector_add/numpy", params={"n": 1001}, iterations=2))


FAULTS = {
    "exception": ("def run(x):\n  return 1 / 0", "mine.py:2: ZeroDivisionError: division by zero"),
    "syntax": ("\n\n\ndef run(x:", "mine.py:3: SyntaxError"),
    "package": ("import no_such_thing", "mine.py:1: ModuleNotFoundError: No module named 'no_such"),
    "exit": ("import sys\ndef run(x): sys.exit(3)", "mine.py:2: it called exit(3)"),
    "name": ("def other(x): pass", "mine.py has no run; it defines other"),
    "arity": ("def run(x, y, z): pass", 'run(x, y, z) does not fit its 1 "args"'),
    "shape": ("def run(x): return x.T.copy()", "shape [100, 30], and that buffer's is [30, 100]"),
    "type": ("def run(x): return x.astype('f8')", "type float64, and that buffer is f32"),
    "nothing": ("def run(x): pass", "run returned 0 values, and must return 1: y"),
    "text": ("def run(x): return 'y'", "a str; it must be a plain, dense tensor or array"),
}


@pytest.mark.parametrize(("source", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_costs_one_result_and_is_named(python, source, message):
    upload(python, "mine", source, RETURNS)
    upload(python, "next", RIGHT)
    run = python.run(kernel=["affine/mine", "affine/next"], iterations=2)
    faulty, following = run["results"]
    assert faulty["status"] == "error"
    assert message in faulty["message"]
    assert passes(following)


def test_a_traceback_has_the_user_s_lines_and_not_kgauge_s(python):
    log = attempt(python, "def inner(): raise KeyError(5)\ndef run(x, y): inner()")["log"]
    assert 'File "mine.py", line 2, in run\n    def run(x, y): inner()' in log
    assert "kgauge_bridge" not in log


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("__import__('os')._exit(4)", "crashed", "status 4"),
        ("__import__('ctypes').string_at(8)", "crashed", "SIGSEGV"),
        ("__import__('time').sleep(60)", "timeout", 'mine.py", line 2 in run'),
    ],
    ids=["exit", "crash", "hang"],
)
def test_a_worker_that_is_lost_costs_one_result(python, line, status, words):
    upload(python, "mine", f"def run(x, y):\n  {line}")
    upload(python, "next", RIGHT)
    run = python.run(kernel=["affine/mine", "affine/next"], iterations=2, timeout_s=3)
    lost, following = run["results"]
    assert lost["status"] == status
    assert words in lost["message"] + lost.get("log", "")
    assert passes(following)


@pytest.mark.parametrize("name", ["tile", "steps"])
def test_a_parameter_that_nothing_takes_is_refused(python, name):
    result = attempt(python, RIGHT, params={name: 8})
    assert f'nothing takes the parameter "{name}"' in result["message"]


def test_a_result_that_nothing_reads_is_pointed_out(python):
    result = attempt(python, "def run(x, y): return 2 * x + 1")
    assert result["status"] == "wrong_result"
    assert "ignored_return" in codes(result)


def test_work_that_is_done_as_a_result_is_freed_is_timed(python):
    source = """
    import time
    class Late:
        def __init__(self, x, y): self.x, self.y = x, y
        def __del__(self):
            time.sleep(0.002)
            self.y[...] = 2 * self.x + 1
    run = Late
    """
    assert attempt(python, source)["timings"]["wall"]["min_ns"] > 2e6


def test_the_interpreter_s_own_programs_come_first_on_the_path(python):
    result = attempt(python, "import os; print(os.environ['PATH'])\n" + RIGHT)
    assert result["log"].startswith(f"{Path(sys.executable).parent}:")


def test_a_returned_view_is_flagged(python):
    result = attempt(python, "def run(x): return (2 * x + 1).T.copy().T", RETURNS)
    assert passes(result)
    assert "returns_view" in codes(result)


def test_slow_compiling_for_each_input_is_flagged_within_the_deadline(python):
    source = """
    import time
    compiled = set()
    def run(x):
        if x[0, 0] not in compiled:
            time.sleep(3)
            compiled.add(x[0, 0])
        return 2 * x + 1
    """
    upload(python, "mine", source, RETURNS)
    result = python.result(kernel="affine/mine", iterations=10, timeout_s=20)
    assert result["status"] == "ok" and "untimed_work" in codes(result), result


def test_a_leader_that_failed_once_does_not_win_after_a_pause(python, tmp_path):
    """The fastest fails on its second turn. The others then wait until the pause is due."""
    source = f"""
    import time
    from pathlib import Path
    turns, failed, due = (Path({str(tmp_path)!r}, name) for name in ("turns", "failed", "due"))
    def run(x, block):
        if not turns.read_text().endswith(str(block)):
            turns.write_text(turns.read_text() + str(block))
        if turns.read_text().count("1") == 2 and not failed.exists():
            failed.touch()
            raise RuntimeError("a race")
        while failed.exists() and not due.exists():
            time.sleep(0.01)
        time.sleep(0.01 * (block - 1))
        return 2 * x + 1
    """
    (tmp_path / "turns").touch()
    upload(python, "mine", source, RETURNS, params={"block": 2})
    tune = python.submit(kind="tune", kernel="affine/mine", params={"block": [1, 2, 3]}, **QUICK)
    until((tmp_path / "failed").exists)
    python.submit(kernel="affine/truth", priority=1, **QUICK)
    (tmp_path / "due").touch()
    run = python.wait(tune["id"])
    assert run["counts"]["error"] == 1 and run["best"]["params"]["block"] != 1


def test_a_patched_timer_is_flagged_and_changes_nothing(python):
    source = """
    import time
    time.perf_counter = time.monotonic = lambda: 0.0
    def run(x, y):
        time.sleep(0.002)
        y[...] = 2 * x + 1
    """
    result = attempt(python, source)
    assert result["timings"]["wall"]["min_ns"] > 2e6
    assert "patches_library" in codes(result)


def test_each_run_gets_a_fresh_child_of_one_parent(python):
    source = """
    import numpy, os
    assert not hasattr(numpy, "was_here")
    numpy.was_here = True
    print("parent", os.getppid())
    def run(x, y): y[...] = 2 * x + 1
    """
    results = [attempt(python, source) for _ in range(2)]
    assert all(map(passes, results))
    assert {result["log"].strip() for result in results} == {f"parent {python_parents(python)[0]}"}


def test_the_parent_starts_when_needed_survives_a_kill_and_ends_when_idle(start_daemon):
    daemon = start_daemon("--python", sys.executable, "--keep-warm", "0.3")
    install(daemon)
    daemon.result(kernel="vector_add/reference", params={"n": 100}, iterations=2)
    assert python_parents(daemon) == []
    assert "libpython" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    assert passes(attempt(daemon, RIGHT))
    (parent,) = python_parents(daemon)
    os.kill(parent, signal.SIGKILL)
    time.sleep(0.2)
    assert passes(attempt(daemon, RIGHT))
    (parent,) = python_parents(daemon)
    deadline = time.monotonic() + 30
    while Path(f"/proc/{parent}").exists():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_devices_doctor_and_a_run_give_the_versions(python, tmp_path):
    numpy = pytest.importorskip("numpy")
    cpu = python.get("/devices").json["devices"][0]
    assert cpu["features"]["python"]["available"]
    assert cpu["versions"]["python_path"] == sys.executable
    assert cpu["versions"]["numpy"] == numpy.__version__
    assert numpy.__version__ in Cli(tmp_path, python)("doctor").out
    run = python.run(kernel="affine/truth", iterations=2)
    assert numpy.__version__ in json.dumps(run["environment"])


def test_without_python_its_variants_say_so_and_the_rest_run(daemon):
    assert not daemon.get("/devices").json["devices"][0]["features"]["python"]["available"]
    step = {"call": "add", "args": ["a", "b", "c"]}
    variant = {"problem": "vector_add", "name": "numpy", "runs_on": "cpu", "steps": [step]}
    daemon.upload(("add.py", "from numpy import add"), {"name": "add", "variants": [variant]})
    run = daemon.run(
        kernel=["vector_add/numpy", "vector_add/reference"], params={"n": 9}, iterations=2
    )
    own, other = sorted(run["results"], key=lambda result: result["kernel"])
    assert "add.py needs Python: Python is turned off" in own["message"]
    assert other["status"] == "ok"


def test_an_interpreter_that_is_not_there_is_refused(tmp_path):
    own = ["--listen", "127.0.0.1:0", "--data", "data"]
    refusal = Cli(tmp_path)("serve", *own, "--python", "venv/bin/python").refusal()
    assert "--python: venv/bin/python was not found" in refusal


def saved(name, body, step=WRITES, **more):
    variant = {"problem": "affine", "name": name, "runs_on": "cpu", "steps": [step]}
    return f"# kgauge\n# {json.dumps({'name': name, 'variants': [variant], **more})}\n{body}"


def test_local_modules_go_along_and_each_version_has_its_own(python, tmp_path):
    cli = Cli(tmp_path, python)
    cli.write("parts/__init__.py", "")
    cli.write("parts/line.py", "from .slope import (\n  SLOPE,\n)\nimport offset\n")
    cli.write("parts/slope.py", "SLOPE = 2")
    cli.write("offset.py", "OFFSET = 1")
    body = "from parts import line\ndef run(x, y): y[...] = line.SLOPE * x + line.offset.OFFSET"
    cli.write("whole.py", saved("whole", body))
    cli("baseline", "set", "modules", "whole.py").expect()
    assert "passed" in cli("run", "whole.py", "--iterations", "2").expect()
    cli.write("offset.py", "OFFSET = 2")
    assert "wrong" in cli("gate", "whole.py", "--baseline", "modules").expect(1).lower()
    cli.write("parts/slope.py", "\nSLOPE = two")
    assert "parts/slope.py:2: NameError" in cli("run", "whole.py").expect(1)


@pytest.mark.parametrize("place", ["os.path.dirname(__file__) + '/lib'", "'lib'"])
def test_a_module_that_is_found_through_sys_path_is_each_version_s_own(python, tmp_path, place):
    cli = Cli(tmp_path, python)
    cli.write("lib/helper.py", "SLOPE = 2")
    body = f"import os, sys\nsys.path.append({place})\nimport helper\n"
    body += "def run(x, y): y[...] = helper.SLOPE * x + 1"
    cli.write("searched.py", saved("searched", body, sources=["lib/helper.py"]))
    cli("baseline", "set", "searched", "searched.py").expect()
    cli.write("lib/helper.py", "SLOPE = 3")
    assert "wrong" in cli("gate", "searched.py", "--baseline", "searched").expect(1).lower()


def test_sys_path_keeps_its_order_and_may_hold_what_importing_ignores(python, tmp_path):
    cli = Cli(tmp_path, python)
    cli.write("lib/colorsys.py", "raise ImportError('this hides the standard module')")
    body = "import sys\nsys.path += [None, 'lib']\n"
    body += "def run(x, y):\n    import colorsys\n    y[...] = 2 * x + 1"
    cli.write("appended.py", saved("appended", body, sources=["lib/colorsys.py"]))
    assert "passed" in cli("run", "appended.py", "--iterations", "2").expect()


def test_a_gate_finds_a_slower_version(python, tmp_path):
    cli = Cli(tmp_path, python)
    cli.write("gated.py", saved("gated", RIGHT))
    cli("baseline", "set", "gated", "gated.py").expect()
    cli.write("gated.py", saved("gated", "import time\n" + RIGHT + "; time.sleep(0.001)"))
    assert "over the threshold" in cli("gate", "gated.py", "--baseline", "gated").expect(1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(python, tmp_path, encoding):
    cli = Cli(tmp_path, python)
    text = saved("saved", RIGHT + "  # µs\n").replace("\n", "\r\n")
    cli.write("saved.py", text.encode(encoding))
    assert "passed" in cli("run", "saved.py", "--iterations", "2").expect()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arrays": "cupy"}, "cupy cannot reach the cpu's memory"),
        ({"steps": [RETURNS, WRITES]}, "only the last step can return buffers"),
        ({"steps": [RETURNS | {"returns": ["x"]}]}, '"x" is not an output'),
        ({"steps": [RETURNS | {"returns": "status"}]}, "a Python function returns a list"),
    ],
)
def test_a_manifest_that_python_cannot_meet_is_refused(python, change, message):
    variant = {"problem": "affine", "name": "odd", "runs_on": "cpu", "steps": [WRITES]} | change
    answer = python.try_upload(("odd.py", RIGHT), {"name": "odd", "variants": [variant]})
    assert message in answer.problem(422)


def test_a_suites_shard_uses_the_interpreter_that_is_named(daemon, tmp_path):
    install(daemon)
    upload(daemon, "mine", RIGHT)
    cli = Cli(tmp_path, daemon)
    suite = suites.save_suite(cli, runs=[{"kernel": "affine/mine"}])
    cli("suite", "run", suite, "--id", "py", "--python", sys.executable, *suites.QUICK).expect(0)
    assert passes(*suites.stored(daemon, "py")["run-1"]["results"])
