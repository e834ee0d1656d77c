"""Sources with call steps, which the daemon builds. These run on the cpu."""

import json
import struct
import subprocess

import pytest

from support import datasets
from support.cli import Cli
from support.client import multipart
from support.compile import build_c, find_tool
from support.doubling import PATIENT, builders, library, manifest, processes, until

N = {"i32": "n"}
PLAIN = ["x", "y", N]
TWICE = "{ for (int i = 0; i < n; i++) y[i] = 2 * x[i]; }\n"
TRUTH = "static void truth(const float *x, float *y, int n) " + TWICE
WITH_NVCC = pytest.mark.skipif(not find_tool("nvcc"), reason="needs nvcc")


def built(calls, kind="f32", **more):
    """Each of `calls` is a variant's one step, or its function and arguments."""
    buffers = [
        {"name": "x", "type": kind, "count": "n", "role": "in"},
        {"name": "y", "type": kind, "count": "n", "role": "out"},
    ]
    variants = [
        {
            "problem": "built",
            "name": name,
            "runs_on": "cpu",
            "steps": [call if isinstance(call, dict) else {"call": call[0], "args": call[1]}],
        }
        for name, call in {"truth": ("truth", PLAIN), **calls}.items()
    ]
    problem = {"name": "built", "params": {"n": 64}, "buffers": buffers, "reference": "truth"}
    return {"name": "built", "problems": [problem], "variants": variants, **more}


def run(daemon, filename, source, calls, **more):
    daemon.upload((filename, source), built(calls, **more))
    results = daemon.run(kernel=[f"built/{name}" for name in calls], **PATIENT)["results"]
    return {result["kernel"].removeprefix("built/"): result for result in results}


def outcomes(results):
    """The message of an error, and otherwise the check's status."""
    return {
        name: result["message"] if result["status"] == "error" else result["verification"]["status"]
        for name, result in results.items()
    }


CPP = (
    "#include <cstdio>\n#include <vector>\n"
    + TRUTH
    + "namespace deep { namespace { template <int factor, class T> "
    + "void scale(const T *x, T *y, int n)"
    + TWICE.replace("2", "factor")
    + "} }\n"
    + "void many(const float *x, float *y, int n) "
    + TWICE
    + "void many(const float *x, float *y, int n, float by) { y[0] = by; }\n"
    + "void many(const double *x, double *y, int n, float by) {}\n"
    + "template <int by> void twin(const float *x, float *y, int n) {}\n"
    + "static void twin(const float *x, float *y, int n = 1) { truth(x, y, n); }\n"
    + "struct Holder { static int run(const float *x, float *y, const int &n) "
    + "{ truth(x, y, n); return n == 64 ? 0 : 7; } };\n"
    + "struct Pair { char tag; double by; const float *from; };\n"
    + "void paired(Pair p, float *y, int n)"
    + "{ for (int i = 0; i < n; i++) y[i] = p.by * p.from[i] + p.tag - 3; }\n"
    + "void listed(std::vector<float> &x) {}\n"
    + "void absent(); int main() { absent(); }\n"
)
PAIR = {"struct": [{"i8": 3}, {"f64": 2}, "x"]}


@pytest.mark.parametrize("extension", ["cpp", "cc", pytest.param("cu", marks=WITH_NVCC)])
def test_any_function_is_called_by_its_plain_name(daemon, extension):
    calls = {
        "template": ("deep::scale<2, float>", PLAIN),
        "wrong": ("deep::scale<3, float>", PLAIN),
        "twin": ("twin", PLAIN),
        "by_count": ("many", PLAIN),
        "by_types": ("many(const float *, float *, int, float)", [*PLAIN, {"f32": 1}]),
        "member": {"call": "Holder::run", "args": PLAIN, "returns": "status"},
        "struct": ("paired", [PAIR, "y", N]),
    }
    found = outcomes(run(daemon, f"mine.{extension}", CPP, calls))
    assert found == dict.fromkeys(calls, "passed") | {"wrong": "failed", "by_types": "failed"}


def test_arguments_are_held_to_the_real_signature(daemon):
    wrong = {
        "few": (("truth", PLAIN[:2]), "truth(float const*, float*, int) takes 3 arguments"),
        "wide": (("truth", ["x", "y", {"i64": "n"}]), "args[2] is of type i64, but it takes int"),
        "float": (("truth", ["x", "y", {"f32": 1}]), "args[2] is of type f32"),
        "number": (("truth", [{"i64": 0}, "y", N]), "it takes float const* there"),
        "element": (("deep::scale<2, int>", PLAIN), 'the f32 buffer "x", but it takes int const*'),
        "short": (("paired", [{"struct": [{"f64": 2}, "x"]}, "y", N]), "Pair there, of 24 bytes"),
        "object": (("listed", ["x"]), "which a manifest cannot make"),
        "status": ({"call": "truth", "args": PLAIN, "returns": "status"}, "returns no integer"),
        "typo": (("trueth", PLAIN), "trueth"),
        "far": (("truth", [{"buffer": "x", "offset": "n + 1"}, "y", N]), "offset 65 is outside"),
    }
    calls = {name: call for name, (call, _) in wrong.items()} | {"right": ("many", PLAIN)}
    found = outcomes(run(daemon, "mine.cpp", CPP, calls))
    assert found.pop("right") == "passed"
    for name, (_, phrase) in wrong.items():
        assert phrase in found[name], found[name]


C = (
    "#include <stddef.h>\n"
    + TRUTH
    + "int new(const float x[restrict], float (*y)[1], size_t n) { truth(x, *y, n); return 0; }\n"
    + "typedef struct { float by; const float *from; } job;\n"
    + "void structured(job j, float *y, register int n) { while (n--) y[n] = j.by * j.from[n]; }\n"
    + "void halves(const float *x, float *y, const float *x2, float *y2, int n)"
    + "{ truth(x, y, n / 2); truth(x2, y2, n / 2); }\n"
    + "void doubles(const double *x, double *y, int n) "
    + TWICE
    + "int main(void) { return 1; }\n"
)


def test_c_is_built_as_c(daemon):
    halves = [{"buffer": name, "offset": "n / 2"} for name in "xy"]
    calls = {
        "arrays": {"call": "new", "args": ["x", "y", {"u64": "n"}], "returns": "status"},
        "struct": ("structured", [{"struct": [{"f32": 2}, "x"]}, "y", N]),
        "offsets": ("halves", ["x", "y", *halves, N]),
        "wider": ("doubles", PLAIN),
        "narrow": ("new", PLAIN),
        "typo": ("halfs", PLAIN),
    }
    found = outcomes(run(daemon, "mine.c", C, calls))
    assert "args[2] is of type i32, but it takes an integer there, of 8 bytes" in found.pop(
        "narrow"
    )
    assert 'did you mean "halves"' in found.pop("typo")
    assert set(found.values()) == {"passed"}


def test_a_shared_library_takes_structs_and_offsets_too(daemon):
    calls = {"struct": ("structured", [{"struct": [{"f32": 2}, "x"]}, "y", N])}
    results = run(daemon, "mine.so", build_c(C.replace("static ", "")).read_bytes(), calls)
    assert outcomes(results) == {"struct": "passed"}


@pytest.mark.parametrize(("kind", "top"), [("f8e4m3", 0x7E), ("f8e5m2", 0x7B)])
def test_fp8_buffers_are_filled_and_compared_as_numbers(daemon, kind, top):
    source = "".join(
        f"void {name}(const unsigned char *x, unsigned char *y, int n)"
        f"{{ for (int i = 0; i < n; i++) y[i] = {value}; }}\n"
        for name, value in {"truth": "x[i] ^ 128", "same": "128 ^ x[i]", "top": top}.items()
    )
    results = run(daemon, "mine.c", source, {n: (n, PLAIN) for n in ("same", "top")}, kind=kind)
    assert outcomes(results) == {"same": "passed", "top": "failed"}
    assert {"f8e4m3": "448", "f8e5m2": "57344"}[kind] in json.dumps(results["top"])


@pytest.fixture
def project(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    (tmp_path / "lib").mkdir()
    cli.write("lib/two.h", "float two(void);\n")
    cli.write("lib/two.c", '#include <math.h>\n#include "two.h"\nfloat two(void) { return 2; }\n')
    cli.write(
        "mine.c",
        f'#include "lib/two.h"\n{TRUTH}void mine(const float *x, float *y, int n)'
        + TWICE.replace("2", "two()"),
    )
    cli.write("mine.json", built({"mine": ("mine", PLAIN)}, sources=["lib/two.c"]))
    return cli


def test_further_sources_travel_with_the_file_and_an_edit_to_one_counts(project):
    assert "passed" in project("run", "mine.c", "--iterations", 3).expect()
    project.write("lib/two.c", "float two(void) { return 3; }\n")
    assert "wrong_result" in project("run", "mine.c", "--iterations", 3).expect(1)


def test_curl_sends_further_sources_as_parts(daemon, project):
    files = {
        "file": "mine.c",
        "manifest": "mine.json",
        "header": "lib/two.h",
        "source": "lib/two.c",
    }
    parts = [(part, path, (project.folder / path).read_bytes()) for part, path in files.items()]
    body, headers = multipart(parts[:-1])
    assert "-F source=@lib/two.c" in daemon.post("/plugins", body, headers=headers).problem(422)
    body, headers = multipart(parts)
    daemon.post("/plugins", body, headers=headers).expect(201)
    assert daemon.result(kernel="built/mine", **PATIENT)["verification"]["status"] == "passed"


@pytest.mark.parametrize(
    ("path", "text", "phrase"),
    [
        ("lib/two.c", "\n\nfloat two(void) { return oops; }", "lib/two.c:3"),
        ("lib/two.h", "\nfloat two(void) oops;", "lib/two.h:2"),
        ("lib/two.c", "int other;", 'list the files that it needs in "sources"'),
    ],
)
def test_a_failed_build_names_the_true_file_and_line(project, path, text, phrase):
    project.write(path, text)
    results = project("run", "mine.c", "--json").json(1)["results"]
    assert phrase in results[-1]["message"]
    assert any("two" in result.get("compile_log", "") for result in results)


def test_libraries_are_linked_as_asked(daemon):
    source = TRUTH + "#include <omp.h>\nvoid mine(const float *x, float *y, int n) "
    source += TWICE.replace("2", "(2 + omp_in_parallel())")
    calls = {"mine": ("mine", PLAIN)}
    assert "omp_in_parallel" in outcomes(run(daemon, "mine.c", source, calls))["mine"]
    assert outcomes(run(daemon, "mine.c", source, calls, link_options=["-lgomp"])) == {
        "mine": "passed"
    }


def test_a_build_outlasts_a_restart(daemon):
    run(daemon, "mine.c", TRUTH, {"mine": ("truth", PLAIN)})
    daemon.restart()
    assert daemon.result(kernel="built/mine", **PATIENT)["status"] == "ok"
    assert not builders(daemon)
    assert len(list(daemon.data.glob("builds/*"))) == 1


@pytest.mark.parametrize("extension", ["c", pytest.param("cu", marks=WITH_NVCC)])
def test_no_name_or_option_reaches_a_shell(daemon, tmp_path, extension):
    mark = tmp_path / "mark"
    calls = {"mine": ("truth", PLAIN)}
    assert outcomes(run(daemon, f"a $(false) `b`; -o.{extension}", TRUTH, calls)) == {
        "mine": "passed"
    }
    results = run(
        daemon, f"mine.{extension}", TRUTH, calls, compile_options=[f"-DA=$(touch {mark})"]
    )
    assert ("shell" if extension == "cu" else "passed") in outcomes(results)["mine"]
    assert not mark.exists()


def test_a_missing_compiler_gets_its_remedy(start_daemon, tmp_path):
    daemon = start_daemon(env={"KGAUGE_CC": str(tmp_path / "absent")})
    found = outcomes(run(daemon, "mine.c", TRUTH, {"mine": ("truth", PLAIN)}))
    assert "install gcc on the daemon's machine, or set KGAUGE_CC" in found["mine"]
    assert not daemon.get("/devices").json["devices"][0]["features"]["cc"]["available"]


def test_a_compiler_that_hangs_is_stopped_with_all_that_it_started(start_daemon, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\n[ "$1" = -dumpversion ] || { sleep 100 & wait; }\n')
    compiler.chmod(0o755)
    daemon = start_daemon(env={"KGAUGE_CC": str(compiler)})
    daemon.upload(("mine.c", TRUTH), built({}))
    submitted = daemon.submit(kernel="built/truth", timeout_s=1)
    (builder,) = until(lambda: builders(daemon))
    until(lambda: len(processes(group=builder)) == 3)
    assert daemon.wait(submitted["id"])["results"][0]["status"] == "timeout"
    until(lambda: not processes(group=builder), limit_s=5)


def test_a_library_for_another_processor_is_refused_at_upload(daemon):
    image = bytearray(library().read_bytes())
    struct.pack_into("<H", image, 18, {62: 183, 183: 62}[image[18]])
    message = daemon.try_upload(("other.so", bytes(image)), manifest()).problem(422)
    assert "aarch64" in message
    assert "x86-64" in message


def test_a_shared_library_cannot_take_a_narrow_float(daemon):
    document = built({"mine": ("twice", [{"f16": 1}])})
    assert "pass an f32" in daemon.try_upload(library(), document).problem(422)


def with_expected(**changes):
    document = built({"wrong": ("wrong", PLAIN)})
    (problem,) = document["problems"]
    del problem["reference"]
    problem["params"]["n"] = 4
    problem["buffers"][0]["fill"] = {"dataset": "given"}
    problem["buffers"][1]["expected"] = "doubled"
    problem.update(changes)
    return document


def test_a_data_set_can_be_the_truth(daemon):
    datasets.upload(daemon, "given.txt", "1 2 3 4.5")
    datasets.upload(daemon, "doubled.txt", "2 4 6 9")
    source = (
        TRUTH + "void wrong(const float *x, float *y, int n) " + TWICE.replace("x[i]", "(i + 1)")
    )
    daemon.upload(("mine.c", source), with_expected())
    results = daemon.run(kernel="built", **PATIENT)["results"]
    assert {r["kernel"]: r["verification"]["status"] for r in results} == {
        "built/truth": "passed",
        "built/wrong": "failed",
    }
    assert "has 4" in daemon.result(kernel="built/truth", params={"n": 2})["message"]
    both = daemon.try_upload(("mine.c", source), with_expected(reference="truth"))
    assert "give one or the other" in both.problem(422)


@pytest.mark.parametrize("extension", ["c", "cpp"])
def test_the_element_behind_any_pointer_is_checked(daemon, extension):
    forms = {"rows": "int y[][8]", "changing": "volatile int *y", "table": "float **y"}
    source = TRUTH + "".join(f"void {name}({form}) {{}}\n" for name, form in forms.items())
    source += "#ifdef ABSENT\nvoid chosen(float *y) {}\n#else\nvoid chosen(int *y) {}\n#endif\n"
    calls = {name: (name, ["y"]) for name in [*forms, "chosen"]}
    found = outcomes(run(daemon, f"mine.{extension}", source, calls))
    assert "pointer to pointers" in found.pop("table")
    assert all('the f32 buffer "y", but it takes int' in message for message in found.values())


@pytest.mark.parametrize(
    ("extension", "options"),
    [
        ("c", ["-Wall", "-Wextra", "-Werror"]),
        ("c", ["-std=c11", "-pedantic", "-Werror"]),
        ("cpp", ["-std=c++11", "-fno-rtti", "-Wall", "-Wextra", "-Werror"]),
        pytest.param("cu", ["-std=c++11", "-arch=sm_86"], marks=WITH_NVCC),
    ],
)
def test_a_projects_own_options_and_macros_do_not_break_the_build(daemon, extension, options):
    source = f"#define size 64\n#define count 3\n#pragma pack(1)\n{TRUTH}"
    source += "#define MAKE(f) inline void f"
    source += f"(const float *x, float *y, int n) {TWICE}MAKE(made)\n"
    results = run(
        daemon, f"mine.{extension}", source, {"m": ("made", PLAIN)}, compile_options=options
    )
    assert outcomes(results) == {"m": "passed"}


def test_any_way_of_declaring_a_c_parameter_is_called(daemon):
    heads = {
        "hidden_array": "const row x, row y, int n",
        "marked": "const float *x __attribute__((unused)), __attribute__((unused)) float *y, int n",
        "n": "const float *x, float *y, register int n",
    }
    source = "typedef float row[64];\n" + TRUTH
    source += "".join(f"void {name}({head}) {TWICE}" for name, head in heads.items())
    results = run(daemon, "mine.c", source, {name: (name, PLAIN) for name in heads})
    assert outcomes(results) == dict.fromkeys(heads, "passed")


def test_has_include_sees_a_local_header(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    cli.write("factor.h", "#define FACTOR 2")
    source = '#if !__has_include("absent.h") && __has_include( "factor.h" )\n'
    source += '#include "factor.h"\n#else\n#define FACTOR 9\n#endif\n' + TRUTH
    source += "void mine(const float *x, float *y, int n)" + TWICE.replace("2", "FACTOR")
    cli.write("mine.json", json.dumps(built({"mine": ("mine", PLAIN)})))
    assert "passed" in cli("run", cli.write("mine.c", source), "--iterations", 2).expect()


def test_a_function_is_found_in_the_source_that_has_its_namespace(project):
    head = "(const float *x, float *y, int n)"
    project.write("a.cpp", f"{TRUTH} namespace one {{ void f{head} {{}} }}")
    project.write("b.cpp", f"namespace two {{ void f{head} {TWICE} }}")
    project.write("a.json", built({"mine": ("two::f", PLAIN)}, sources=["b.cpp"]))
    project("run", "a.cpp", "--iterations", 3).expect()


def test_setup_may_keep_a_converted_input(daemon):
    source = TRUTH + "static const double *x; void keep(const double *given) { x = given; }"
    document = built({"kept": ("use", ["y", N])})
    document["variants"][1]["setup"] = {"call": "keep", "args": ["x"]}
    daemon.upload(("mine.c", source + "void use(float *y, int n) " + TWICE), document)
    assert daemon.result(kernel="built/kept", **PATIENT)["verification"]["status"] == "passed"


def archive(folder, factor):
    (folder / "k.c").write_text(f"int factor(void) {{ return {factor}; }}")
    subprocess.run(["cc", "-fPIC", "-c", "k.c"], cwd=folder, check=True)
    subprocess.run(["ar", "rcs", "libk.a", "k.o"], cwd=folder, check=True)


@pytest.mark.parametrize("change", ["system header", "link", "hiding header", "archive"])
def test_a_change_on_the_daemons_machine_is_built_in(daemon, tmp_path, change):
    for name, value in {"early": None, "right": 1, "wrong": 3}.items():
        (tmp_path / name).mkdir()
        if value:
            (tmp_path / name / "k.h").write_text(f"#define K {value}")
    (tmp_path / "now").symlink_to("right")
    archive(tmp_path, 2)
    source = f"#include <k.h>\n{TRUTH} int factor(void); void mine(const float *x, float *y, int n)"
    options = [f"-I{tmp_path}/early", "-isystem", f"{tmp_path}/now", f"-L{tmp_path}"]
    document = built({"mine": ("mine", PLAIN)}, compile_options=options, link_options=["-lk"])
    daemon.upload(("mine.c", source + TWICE.replace("2", "K * factor()")), document)
    assert daemon.result(kernel="built/mine", **PATIENT)["status"] == "ok"
    assert list(daemon.data.glob("builds/*"))
    if change == "archive":
        archive(tmp_path, 3)
    elif change == "link":
        (tmp_path / "now").unlink()
        (tmp_path / "now").symlink_to("wrong")
    else:
        (tmp_path / ("early" if change == "hiding header" else "right") / "k.h").write_text(
            "#define K 5"
        )
    assert daemon.result(kernel="built/mine", **PATIENT)["status"] == "wrong_result"


def test_a_variant_cannot_change_its_references_globals(daemon):
    source = "static float k = 2; void truth(const float *x, float *y, int n) " + TWICE.replace(
        "2", "k"
    )
    source += "void bad(const float *x, float *y, int n) { k = 3; truth(x, y, n); }"
    daemon.upload(build_c(source), built({"bad": ("bad", PLAIN)}))
    for _ in range(2):
        results = daemon.run(kernel="built/bad", params={"n": [64, 128]}, **PATIENT)["results"]
        assert [result["status"] for result in results] == ["wrong_result", "wrong_result"]


def test_a_plugins_folder_takes_the_source_and_not_its_parts(start_daemon, project):
    project.write("mine.cuh", "// A header.")
    project.write("helper.c", "int helper;")
    daemon = start_daemon("--plugins", project.folder)
    assert daemon.result(kernel="built/mine", **PATIENT)["verification"]["status"] == "passed"


def test_a_source_that_expands_past_the_limit_is_refused(daemon):
    huge = f'#define A "{"x" * (1 << 20)}"\nconst char *table[] = {{{"A," * 129}}};\n' + TRUTH
    message = outcomes(run(daemon, "built.c", huge, {"same": ("truth", PLAIN)}))["same"]
    assert "built.c, with its headers and macros expanded" in message
    assert "over the limit of 134217728" in message


def test_a_library_past_the_limit_is_refused_and_the_next_build_works(daemon):
    calls = {"same": ("truth", PLAIN)}
    huge = "volatile char table[257 << 20] = {1};\n" + TRUTH.replace("2 *", "table[i] *")
    assert "over the limit of 268435456" in outcomes(run(daemon, "built.c", huge, calls))["same"]
    assert outcomes(run(daemon, "built.c", TRUTH, calls)) == {"same": "passed"}
