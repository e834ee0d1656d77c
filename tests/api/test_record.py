"""kgauge record, on the fake driver: what is saved, what is refused, and what is left behind."""

import array
import hashlib
import signal
import subprocess
import textwrap

import pytest

from support.cli import Cli
from support.recorded import SOURCE, Recorder, cubin

ONE = "add('', ramp(1000), ramp(1000, 5), allocate(1000), 1000)\n"
QUICK = ["--iterations", 3, "--warmup", 1]


@pytest.fixture
def cli(fake_driver, tmp_path):
    return Recorder(tmp_path, fake_driver)


def floats(cli, path):
    return list(array.array("f", (cli.folder / "rec" / path).read_bytes()))


def test_a_launch_becomes_a_plugin_and_the_programs_output_and_status_pass_through(cli):
    done = cli.record(ONE + "print('out'); print('err', file=sys.stderr); sys.exit(7)")
    assert done.expect(7) == "out\n"
    assert done.err.startswith("err\n")
    assert "holds the program's code and data" in done.err
    buffers = cli.buffers("rec/vector_add.json")
    assert {name: (b["role"], b["type"], b["count"]) for name, b in buffers.items()} == {
        "arg0": ("in", "f32", 1000),
        "arg1": ("in", "f32", 1000),
        "arg2": ("out", "f32", 1000),
    }
    assert floats(cli, buffers["arg2"]["expected"]) == list(range(6, 2006, 2))
    [result] = cli("run", "rec", "--json", *QUICK).json()["results"]
    assert result["kernel"] == "rec.vector_add/recorded"
    assert result["verification"]["status"] == "passed"
    assert result["verification"]["recorded"]


def test_a_replay_that_waits_for_a_busy_gpu_is_not_taken_to_hang(cli):
    cli.record(ONE.replace("''", "'_delayed'")).expect()
    assert "file" in cli.recordings()["vector_add_delayed"]


def test_a_kernel_that_hangs_on_spoiled_memory_is_recorded_even_if_alarms_are_ignored(cli):
    command = cli.command("add('_stuck', ramp(512), ramp(512), allocate(512), 512)")
    deaf = cli.start(*command, preexec_fn=lambda: signal.signal(signal.SIGALRM, signal.SIG_IGN))
    cli.finish(deaf).expect()
    assert cli.buffers("rec/vector_add_stuck.json")["arg1"]["role"] == "in"


def test_kernels_are_listed_by_their_share_across_processes(cli):
    program = """
        import subprocess
        a, c = ramp(3000), allocate(3000)
        add('', a, a, c, 500)
        add('_slow', a, a, c, 1500)
        if len(sys.argv) == 1:
            subprocess.run([sys.executable, sys.argv[0], 'child'], check=True)
    """
    done = cli.record(program, "--kernel", "*slow")
    done.expect()
    listed = [
        (k["name"], k["launches"], k["share_percent"]) for k in cli.read("list.json")["kernels"]
    ]
    assert listed == [("vector_add_slow", 2, 75), ("vector_add", 2, 25)]
    assert list(cli.recordings()) == ["vector_add_slow"]
    assert done.err.index("75.0%") < done.err.index("25.0%")


def test_kernels_of_one_long_name_are_told_apart_in_the_same_way_by_each_build(cli):
    name = "vector_add_" + "x" * 100
    source = (
        f"template <int N> __global__ void {name}(const float *, const float *, float *, long) {{}}"
    )
    source += f"void *used[] = {{(void *){name}<1>, (void *){name}<2>}};"
    symbol = f"f'_Z111{name}ILi{{n}}EEvPKfS1_Pfl'"
    program = f"for n in 1, 2: launch({symbol}, ramp(8), ramp(8, n), allocate(8), 8)"
    cli.record(program, env={"FAKE_CUDA_CUBIN": str(cubin(source))}).expect()
    endings = [
        hashlib.sha256(f"void {name}<{n}>(float const*, float const*, float*, long)".encode())
        for n in (1, 2)
    ]
    files = {f"{name[:40]}-{ending.hexdigest()[:6]}.json" for ending in endings}
    assert {file for file in cli.files() if file.endswith(".json")} == files


def test_launches_are_chosen_by_count(cli):
    program = "a, c = ramp(900), allocate(900)\nfor n in range(100, 900, 100): add('', a, a, c, n)"
    cli.record(program, "--skip", 2, "--count", 2).expect()
    steps = [cli.read(r["file"])["variants"][0]["steps"] for r in cli.recordings().values()]
    assert [step[0]["args"][3] for step in steps] == [{"i64": 300}, {"i64": 400}]
    assert "--skip passes over" in cli.record(program, "--skip", 8).err
    assert "matches none" in cli.record(program, "--kernel", "add").err
    cli.record(program, "--count", 0, "--output", "none").expect()
    assert cli.read("list.json")["kernels"][0]["launches"] == 8
    assert not (cli.folder / "none").exists()


def test_only_the_arrays_of_an_arena_are_kept_and_recordings_share_them(cli):
    program = """
        arena = ramp(1 << 18)
        for kind in '', '_slow':
            add(kind, at(arena, 1024), at(arena, 8192), at(arena, 65536), 640)
    """
    cli.record(program).expect()
    assert [b["count"] for b in cli.buffers("rec/vector_add.json").values()] == [640] * 3
    assert cli.buffers("rec/vector_add.json") == cli.buffers("rec/vector_add_slow.json")
    assert len(cli.files()) == 2 + 1 + 3
    cli.record(program, "--whole").expect()
    assert cli.buffers("rec/vector_add.json")["arg0"]["count"] >= 8192 - 1024


def test_an_output_that_held_its_answer_is_still_an_output(cli):
    program = "a, c = ramp(512), allocate(512)\nfor _ in 1, 2: add('', a, a, c, 512)"
    cli.record(program, "--skip", 1).expect()
    assert cli.buffers("rec/vector_add.json")["arg2"]["role"] == "out"


def test_an_answer_that_lay_among_the_inputs_must_be_written_too(cli):
    program = """
        a, c = ramp(8), ramp(600)
        for _ in 1, 2:
            add('_interleaved', a, a, c, 600)
            add('_flooring', a, a, c, 600)
    """
    cli.record(program, "--skip", 1).expect()
    source = cli.write("idle.cu", SOURCE)
    like = ["run", source, "--kernel", "vector_add_idle", "--alone", "--json", "--like"]
    assert (
        cli(*like, "rec/vector_add_interleaved.json").json(1)["results"][0]["status"]
        == "wrong_result"
    )
    assert "weak_check" in cli(*like, "rec/vector_add_flooring.json").expect()


def test_a_long_list_of_kernels_is_read_whole(cli):
    program = "a = ramp(8)\nfor n in range(200): launch(f'vector_add{n:06000}', a, a, a, 8)"
    cli.record(program, "--count", 0).expect()
    assert len(cli.read("list.json")["kernels"]) == 200


def test_a_buffer_that_is_read_and_written_is_inout(cli):
    cli.record("a = ramp(512); add('', a, ramp(512, 3), a, 512)").expect()
    assert cli.buffers("rec/vector_add.json")["arg0"]["role"] == "inout"
    cli("run", "rec", *QUICK).expect()


def test_a_pointer_in_a_buffer_is_followed_and_moved(cli):
    program = """
        table = allocate(1, kind=ctypes.c_uint64)
        table[0] = at(ramp(512, 9))
        add('_indirect', table, ramp(512), allocate(512), 512)
    """
    cli.record(program).expect()
    assert cli.buffers("rec/vector_add_indirect.json")["arg0"]["holds_pointers"]
    assert " as recorded " in cli("run", "rec", *QUICK).expect()


def test_a_launch_that_reaches_too_many_allocations_is_named_and_the_others_go_on(cli):
    program = """
        table = allocate(4200, kind=ctypes.c_uint64)
        for i in range(4200):
            table[i] = at(ramp(512, i))
        add('_indirect', table, ramp(512), allocate(512), 512)
    """
    cli.record(textwrap.dedent(program) + ONE).expect()
    assert "over 4096 separate allocations" in cli.recordings()["vector_add_indirect"]["failure"]
    assert {name for name in cli.files() if name.endswith(".json")} == {"vector_add.json"}


def test_managed_memory_is_replayed_on_the_gpu_and_said_to_be(cli):
    done = cli.record("add('', ramp(512, managed=True), ramp(512), allocate(512), 512)")
    assert "arg0 was managed memory" in done.err
    cli("run", "rec", *QUICK).expect()


def test_a_kernel_that_varies_gets_a_stated_tolerance(cli):
    done = cli.record("add('_atomic', ramp(64), ramp(64), allocate(64), 64)")
    allowed = cli.buffers("rec/vector_add_atomic.json")["arg2"]["tolerance"]["absolute"]
    assert 1e-4 <= allowed <= 1e-3
    assert f"may be off by {allowed:g}" in done.err


def test_a_launch_that_cannot_be_replayed_is_named_and_the_others_go_on(cli):
    program = """
        for kind in '_hidden', '_hidden_atomic', '_fragile', '_racy', '':
            add(kind, ramp(512), ramp(512), allocate(512), 512)
        add('_slow', ramp(512, gpu=1), ramp(512), allocate(512), 512)
        add('_c', ramp(1 << 20), ramp(1 << 20), allocate(1 << 20), 1 << 20)
    """
    done = cli.record(program, "--max-memory", "2MiB")
    done.expect()
    causes = {
        "vector_add_hidden": "differs from what the program got",
        "vector_add_hidden_atomic": "and from other replays by only",
        "vector_add_fragile": "its replay failed",
        "vector_add_racy": "differs from launch to launch",
        "vector_add_slow": "another GPU's memory",
        "vector_add_c": "--max-memory",
    }
    for name, cause in causes.items():
        assert cause in cli.recordings()[name]["failure"]
        assert f"{name} has no recording" in done.err
    assert {name for name in cli.files() if name.endswith(".json")} == {"vector_add.json"}
    assert len(cli.files()) == 1 + 1 + 2


def test_types_can_be_given_where_the_signature_has_none(cli):
    program = "a = ramp(600); add('_c', at(a, 3), ramp(512), at(allocate(600), 5), 512)"
    cli.record(program).expect()
    assert {b["type"] for b in cli.buffers("rec/vector_add_c.json").values()} == {"u8"}
    cli.record(program, "--type", "f32", "--type", "arg0=f32").expect()
    buffers = cli.buffers("rec/vector_add_c.json")
    assert [b["type"] for b in buffers.values()] == ["f32", "u8", "f32"]
    assert buffers["arg2"]["count"] == 517
    arguments = cli.read("rec/vector_add_c.json")["variants"][0]["steps"][0]["args"]
    assert arguments[0] == {"buffer": "arg0", "offset": 3}
    assert "f33" in cli.record(program, "--type", "f33").refusal()


def test_a_new_recording_replaces_its_namesake_and_nothing_else(cli):
    cli.record(ONE + ONE.replace("''", "'_slow'")).expect()
    kept = cli.files()
    cli.write("rec/vector_add_c.json", {"mine": True})
    done = cli.record("for k in '', '_c': add(k, ramp(1000), ramp(64, 9), allocate(64), 64)")
    assert "is not a recording" in cli.recordings()["vector_add_c"]["failure"]
    assert cli.read("rec/vector_add_c.json") == {"mine": True}
    assert "also holds 1 older recording," in done.err
    assert kept < cli.files()
    cli.record("add('_slow', ramp(1000), ramp(64, 9), allocate(64), 64)").expect()
    assert len(cli.files()) == 3 + 1 + 3
    assert len(cli("run", "rec", "--json", *QUICK).json()["results"]) == 2


def test_data_that_a_copy_of_a_recording_names_is_kept(cli):
    cli.record(ONE).expect()
    before = cli.files()
    cli.write("rec/vector_add.json.bak", cli.folder / "rec" / "vector_add.json")
    cli.record(ONE.replace("5", "6")).expect()
    assert before < cli.files()


def test_a_killed_program_leaves_only_whole_recordings(cli):
    program = (
        ONE
        + """
cuda.fake_launch = lambda *_: os.kill(os.getpid(), 9)
add('_slow', ramp(64), ramp(64), allocate(64), 64)
"""
    )
    cli.record(program).expect(128 + 9)
    assert "the program ended" in cli.recordings()["vector_add_slow"]["failure"]
    assert len(cli.files()) == 1 + 1 + 3
    cli("run", "rec", *QUICK).expect()


WAITS = ONE + "print('ready', flush=True); sys.stdin.read()"


def test_a_server_is_stopped_by_a_signal_and_its_recordings_are_kept(cli):
    process = cli.start(*cli.command(WAITS), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    cli.finish(process)
    assert "vector_add.json" in cli.files()


def test_what_a_killed_command_leaves_is_no_recording_and_is_cleared(cli):
    process = cli.start(*cli.command(WAITS), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    process.kill()
    cli.finish(process)
    assert "holds no recordings" in cli("run", "rec").refusal()
    cli.record(ONE).expect()
    assert not any(name.startswith(".") for name in cli.files())


def test_a_full_disk_costs_only_the_launch_that_does_not_fit(cli):
    """The last launch fits only in the room that the large one gives back."""
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 19,) * 2)
        add('_c', ramp(64), ramp(64), allocate(64), 64)
        c = allocate(1 << 19)
        add('_slow', ramp(1 << 19), ramp(1 << 19), c, 1 << 19)
        add('', ramp(1 << 17), ramp(1 << 17), allocate(1 << 17), 1 << 17)
        print(c[9])
    """
    assert cli.record(program).expect() == "20.0\n"
    assert "cannot save its memory" in cli.recordings()["vector_add_slow"]["failure"]
    manifests = {name for name in cli.files() if name.endswith(".json")}
    assert manifests == {"vector_add_c.json", "vector_add.json"}


@pytest.mark.parametrize(
    ("env", "remedy"),
    [({"FAKE_CUPTI_FORBIDDEN": "1"}, "as root"), ({"KGAUGE_CUPTI": "/absent"}, "install")],
)
def test_without_cupti_the_program_runs_and_the_remedy_is_given(cli, env, remedy):
    done = cli.record(ONE + "print('ran')", env=env)
    assert done.expect(2) == "ran\n"
    assert "nothing was recorded" in done.err
    assert remedy in done.err
    assert not (cli.folder / "rec").exists()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ([], "give a command"),
        (["python", "train.py"], "put -- before the command"),
        (["--", "sum.cu"], "before --"),
        (["--skip", "-1", "--", "true"], "--skip"),
        (["--count", "1001", "--", "true"], "from 0 to 1000"),
        (["--max-memory", "4", "--", "true"], "with its unit"),
        (["--max-memory", "1TB", "--", "true"], "over the limit of 64 GiB"),
        (["--output", "/dev/null/rec", "--", "true"], "/dev/null"),
    ],
)
def test_bad_usage_is_refused(tmp_path, arguments, fault):
    assert fault in Cli(tmp_path)("record", *arguments).refusal()


@pytest.mark.parametrize("name", ["train.py", "common.h"])
def test_the_list_is_not_written_over_code(cli, name):
    assert "would overwrite" in cli("record", "--list", cli.write(name, "mine"), "--", "true").err
    assert (cli.folder / name).read_text() == "mine"


def test_a_program_that_is_missing_or_launches_nothing_leaves_no_folder(cli):
    assert "cannot run ./absent" in cli("record", "--", "./absent").refusal()
    assert "launched no kernel" in cli("record", "--", "true").err
    assert not (cli.folder / "rec").exists()
