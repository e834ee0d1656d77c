"""What a draft takes from a file's own host code. tests/gpu/test_sources.py runs such drafts."""

import pytest

from support.cli import PROGRAMS, Cli

THREAD = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
COPY = "__global__ void copy(const float *x, float *y, int n)"
COPY += f"{{ {THREAD} if (i < n) y[i] = x[i]; }}\n"
ALLOCATE = "float *a, *b; cudaMalloc(&a, n * sizeof(float)); cudaMalloc(&b, sizeof(float) * n);"


@pytest.fixture
def cli(shared_daemon, tmp_path):
    return Cli(tmp_path, shared_daemon)


def draft(cli, source, *flags, name="mine.cu", status=0):
    """The manifest, with the last step of its first variant and the remarks."""
    done = cli("init", cli.write(name, source), *flags, "--output", "-")
    manifest = done.json(status)
    return manifest | {"step": manifest["variants"][0]["steps"][-1], "said": done.err}


def buffers(manifest):
    return {
        b["name"]: (b["type"], b["count"], b["role"]) for b in manifest["problems"][0]["buffers"]
    }


def test_a_program_gives_its_launchers_its_sizes_and_its_truth(cli):
    manifest = draft(cli, PROGRAMS / "smooth.cu")
    (problem,) = manifest["problems"]
    plain, tiled, truth = manifest["variants"]
    assert problem["params"] == {"rows": 30, "cols": 1000}
    assert buffers(manifest) == {
        "x": ("f16", "rows * cols + 3 - 1", "in"),
        "y": ("f16", "rows * cols", "out"),
        "taps": ("f32", 3, "in"),
    }
    assert plain["params"] == {"threads": 64}
    assert plain["steps"] == [
        {"symbol": "taps", "from": "taps"},
        {"call": "smooth_plain", "args": ["x", "y", {"i32": "rows * cols"}, {"i32": "threads"}]},
    ]
    assert tiled["steps"][1] == {
        "call": "fast::launch<real>",
        "args": ["x", "y", {"i32": "rows * cols"}, "stream"],
        "returns": "status",
    }
    assert (problem["reference"], truth["runs_on"]) == (truth["name"], "cpu")
    assert truth["steps"][0]["args"] == ["x", "taps", "y", {"i32": "rows"}, {"i32": "cols"}]
    assert "guess" not in manifest["said"]


@pytest.mark.parametrize(
    ("before", "launch", "grid", "block"),
    [
        ("", "(n + 63) / 64, 64", ["(n + 63) / 64"], [64]),
        ("", "(int)ceil((float)n / 64), 64", ["ceil_div(n, 64)"], [64]),
        ("", "UP(n + 1, 2 * 32), static_cast<int>(WIDE)", ["((n + 1) + 64 - 1) / 64"], [64]),
        ("", "std::min(up(n, 64), 80), 64", ["min((n + 64 - 1) / 64, 80)"], [64]),
        ("dim3 t(32, 2), g(n / t.x, 1, 1);", "g, t", ["n / 32"], [32, 2]),
        ("dim3 g; g.x = n / 64;", "g, dim3(64)", ["n / 64"], [64]),
        ("\n#undef UP\n#define UP(a, b) a / b\n", "UP(n, 64), 64", ["n / 64"], [64]),
        ("{ int t = 1; } int t = n / 16;", "16, t", [16], ["n / 16"]),
    ],
)
def test_a_launch_in_main_is_taken_as_it_stands(cli, before, launch, grid, block):
    helpers = "#define UP(a, b) (((a) + (b) - 1) / (b))\nconst int WIDE = 1 << 6;\n"
    helpers += "int up(int a, int b) { return (a + b - 1) / b; }\n"
    main = f"int main() {{ int n = 4096; {ALLOCATE} {before} copy<<<{launch}>>>(a, b, n); }}"
    manifest = draft(cli, COPY + helpers + main)
    assert (manifest["step"]["grid"], manifest["step"]["block"]) == (grid, block)
    assert manifest["problems"][0]["params"] == {"n": 4096}


@pytest.mark.parametrize(
    "before",
    [
        "int g = 1; if (n > 9) g = 2;",
        "int g = 1; g *= 2;",
        "int g = 1; ask(&g);",
        "int g = n * 0.5;",
        "int g = 1; pick(n, g);",
        "int g = 1; if (n > 9) { g = ask(n); }",
        "int g = GROWN; GROWN *= 2;",
    ],
)
def test_a_value_that_reading_cannot_tell_is_not_taken(cli, before):
    main = f"int main() {{ int n = 4096; {ALLOCATE} {before} copy<<<g, 64>>>(a, b, n); }}"
    helpers = "int GROWN = 1; void pick(int n, int &g) { g = n; }"
    assert draft(cli, COPY + helpers + main)["step"]["grid"] == ["ceil_div(n, block)"]


def test_the_branch_that_the_program_takes_gives_the_template_its_argument(cli):
    launches = "if (t == 16) { copy<16><<<n / t, t>>>(a, b, n); }"
    launches += "else { copy<32><<<n / t, t>>>(a, b, n); }"
    source = f"template <int T> {COPY} int main() {{ int n = 64, t = 32; {ALLOCATE} {launches} }}"
    assert draft(cli, source)["step"]["launch"] == "copy<32>"


def test_a_block_comes_from_the_kernels_own_launcher(cli):
    source = COPY + COPY.replace("copy", "other")
    source += (
        "void first(float *x, int n) { dim3 threads(32, 32); other<<<n, threads>>>(x, x, n); }"
    )
    source += (
        "void second(float *x, int n) { dim3 threads(128); copy<<<n / 128, threads>>>(x, x, n); }"
    )
    assert draft(cli, source, "--kernel", "copy")["variants"][0]["params"] == {"block": 128}


@pytest.mark.parametrize(
    ("body", "is_called"),
    [
        ("copy<<<(n + 127) / 128, 128>>>(x, y, n);", False),
        ("if (n > 9) copy<<<n, 1>>>(x, y, n); else copy<<<1, n>>>(x, y, n);", False),
        ("cudaMemset(y, 0, 4); copy<<<n, 1>>>(x, y, n);", True),
        ("copy<<<n / 2, 1>>>(x, y, n / 2); copy<<<n, 1>>>(x, y, n);", True),
    ],
)
def test_a_run_calls_a_launcher_only_where_a_launch_step_would_differ(
    fake_driver, tmp_path, body, is_called
):
    source = f"{COPY} void run(const float *x, float *y, int n) {{ {body} }}"
    for nvcc in ["/bin/true", "/absent"]:
        cli = Cli(tmp_path, fake_driver.start(env={"KGAUGE_NVCC": nvcc}))
        assert draft(cli, source, "--problem", "relu")["step"]["call"] == "run"
        said = cli("plugin", "upload", "mine.cu", "--problem", "relu").err
        assert ("relu/mine is run(x, y, n)" in said) == (is_called and nvcc != "/absent")
        assert ("has no nvcc" in said) == (is_called and nvcc == "/absent")


def test_a_templates_type_is_the_one_asked_for(cli):
    source = "template <class T> " + COPY.replace("float", "T")
    manifest = draft(cli, source, "--kernel", "copy<uchar3>")
    assert manifest["step"]["launch"] == "copy<uchar3>"
    assert buffers(manifest)["y"] == ("u8", "3 * n", "out")
    assert "mend: copy: x is not" in draft(cli, source, "--kernel", "copy<Pixel>", status=1)["said"]
    assert "T is taken as float" in draft(cli, source)["said"]


ROWS = "__global__ void rows(float *y, int n, int width) {{ {} if (i < n) {{ {} }} }}"


def test_a_rows_width_is_a_size_or_is_asked_for(cli):
    loop = "for (int c = 0; c < width; c++) row[c] = 1;"
    manifest = draft(cli, ROWS.format(THREAD, f"float *row = y + i * width; {loop}"))
    assert manifest["problems"][0]["params"] == {"n": 1024, "width": 1024}
    assert buffers(manifest) == {"y": ("f32", "n * width", "out")}
    said = draft(cli, ROWS.format(THREAD, f"float *row = find(y, i); {loop}"), status=1)["said"]
    assert "mend: rows: give width a value" in said
    assert "kgauge record" in said


def test_a_size_that_counts_vectors_is_divided(cli):
    body = "if (i < n) atomicAdd(total, x[i].x + x[i].y + x[i].z + x[i].w);"
    source = f"__global__ void sum(const int4 *x, int *total, int n) {{ {THREAD} {body} }}"
    manifest = draft(cli, source, "--problem", "reduce_i32")
    assert manifest["step"]["args"][2] == {"i32": "n / 4"}
    assert manifest["step"]["grid"] == ["ceil_div((n / 4), block)"]
    assert manifest["variants"][0]["constraints"] == ["n % 4 == 0"]


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ("__device__ float *room() { extern __shared__ float s[]; return s; }", "room()"),
        (
            "struct Room { __device__ operator float *()"
            "{ extern __shared__ float s[]; return s; } };",
            "Room()",
        ),
        ("extern __shared__ float s[];", "s"),
    ],
)
def test_dynamic_shared_memory_is_found_behind_a_name(cli, helper, use):
    manifest = draft(cli, helper + COPY.replace("if (", f"float *mine = {use}; if ("))
    assert manifest["step"]["shared_bytes"] == "4 * block"
    assert "its shared_bytes, 4 * block, is a guess" in manifest["said"]


def test_an_atomic_ref_accumulates(cli):
    body = "cuda::atomic_ref<float, cuda::thread_scope_device> cell(*sum); if (i < n) cell += x[i];"
    source = f"__global__ void add(const float *x, float *sum, int n) {{ {THREAD} {body} }}"
    assert "memset" in draft(cli, source, "--problem", "reduce")["variants"][0]["steps"][0]


def test_structs_and_vectors_are_passed_by_value(cli):
    source = "typedef struct { const float *from, *more; short a, b; } Job;\n"
    source += "__global__ void k(float2 by, Job job, float *y, int n)"
    source += f"{{ {THREAD} if (i < n) y[i] = 1; }}"
    vector, job, *_ = draft(cli, source)["step"]["args"]
    assert vector == {"struct": [{"f32": 2}, {"f32": 2}], "align": 8}
    assert job == {"struct": ["job_from", "job_more", {"i16": "job_a"}, {"i16": "job_b"}]}


def test_a_c_file_is_drafted_and_checked_against_its_plain_function(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    head = "(const float *m, float *sums, int rows, int cols) { for (int r = 0; r < rows; r++)"
    loop = "{ sums[r] = 0; for (int c = FIRST; c < cols; c++) sums[r] += m[r * cols + c]; } }\n"
    cli.write("truth.c", "void sums_reference" + head + loop.replace("FIRST", "0"))
    firsts = {"sums_whole": "0", "sums_short": "1"}
    cli.write(
        "sums.c", "".join(f"void {n}{head}{loop.replace('FIRST', f)}" for n, f in firsts.items())
    )
    cli("init", "sums.c", "--source", "truth.c").expect()
    results = cli("run", "sums.c", "rows=9", "--iterations", 3, "--json").json(1)["results"]
    assert {r["kernel"]: r["verification"]["status"] for r in results} == {
        "sums/sums_whole": "passed",
        "sums/sums_short": "failed",
        "sums/sums_reference": "reference",
    }


def test_a_program_cut_short_anywhere_is_survived(cli):
    source = (PROGRAMS / "smooth.cu").read_text()
    for start, end in [(0, end) for end in range(150, len(source), 23)] + [
        (s, None) for s in range(9, 2000, 61)
    ]:
        assert cli("init", cli.write("cut.cu", source[start:end]), "--output", "-").status in (
            0,
            1,
            2,
        )


def test_a_global_that_a_launcher_needs_is_set_up_or_pointed_out(cli):
    source = (
        COPY + "int sms = 0; void run(float *x, float *y, int n) { copy<<<sms, 64>>>(x, y, n); }"
    )
    manifest = draft(cli, source + "void start() { sms = 4; }")
    assert manifest["variants"][0]["setup"] == {"call": "start"}
    manifest = draft(cli, source + "int main() { sms = 4; }")
    assert "it uses sms, which main sets" in manifest["said"]


def test_an_output_that_is_read_through_a_cast_is_zeroed_first(cli):
    cell = "reinterpret_cast<float4 *>(&y[i])[0]"
    for value, is_read in {cell: True, "float4()": False}.items():
        source = COPY.replace("y[i] = x[i];", f"{{ float4 old = {value}; {cell} = old; }}")
        first = draft(cli, source, "--problem", "relu")["variants"][0]["steps"][0]
        assert ("memset" in first) == is_read


def test_a_name_that_is_given_another_value_does_not_keep_the_first(cli):
    launch = "int t = 64, g = n / t; t = 32; copy<<<g * 2, t>>>(a, b, n);"
    step = draft(cli, f"{COPY} int main() {{ int n = 4096; {ALLOCATE} {launch} }}")["step"]
    assert (step["grid"], step["block"]) == (["(n / t) * 2"], [32])


@pytest.mark.parametrize(
    "host",
    [
        "for (int i = 0; i < 100; i++) copy<<<n / 256, 256>>>(x, y, n);",
        "copy<<<n / 256 + 1, 256>>>(x, y, n); cudaEventElapsedTime(0, 0, 0);",
    ],
)
def test_a_benchmark_is_not_taken_for_a_launcher(cli, host):
    source = f"{COPY} void bench(float *x, float *y, int n) {{ {host} }}"
    assert draft(cli, source, "--problem", "relu")["step"]["grid"] == ["ceil_div(n, block)"]


def test_a_toy_launch_does_not_shape_a_large_problem(cli):
    source = f"{COPY} int main() {{ int n = 8; {ALLOCATE} copy<<<1, n>>>(a, b, n); }}"
    assert draft(cli, source, "--problem", "relu")["step"]["grid"] == ["ceil_div(n, block)"]


RUN = f"void run(int n) {{ {ALLOCATE} copy<<<n, 1>>>(a, b, n); }}"


@pytest.mark.parametrize(
    ("host", "remark"),
    [
        (RUN + "int main() { run(16); run(1 << 20); }", "uses run in several ways"),
        (RUN.replace("sizeof(float) * n", "n * sizeof *b"), "could not be read"),
        ("#define RUN(k) k<<<1, 8>>>(0, 0, 8)", "within a macro"),
        (COPY.replace("float", "double"), "another function has its name"),
        ("void f(float *x, int n) { for (; n; n /= 2) copy<<<n, 1>>>(x, x, n); }", "in a loop"),
    ],
)
def test_a_choice_that_the_draft_made_is_pointed_out(cli, host, remark):
    assert remark in draft(cli, COPY + host)["said"]


def test_arrays_branches_and_swapped_pointers_in_c(cli):
    body = "{ for (int i = 0; i < n; i++) if (m[i][0] < 0) x[i] = 0; else x[i] *= 2; }"
    source = f"void mask_a(int n, float m[n][4], float *x) {body}"
    source += f"void mask_b(int n, float x[], float m[n][4]) {body}"
    manifest = draft(cli, source, name="mask.c")
    assert buffers(manifest) == {"m": ("f32", "n * 4", "in"), "x": ("f32", "n", "inout")}
    assert manifest["variants"][1]["steps"][0]["args"][1:] == ["x", "m"]


def program(body):
    return COPY + f"int main() {{ int n = 1000; float *a, *b; {body} }}"


def test_a_count_that_is_a_sum_is_multiplied_whole(cli):
    allocate = "cudaMalloc(&a, (n + 64) * sizeof(float)); cudaMalloc(&b, n * sizeof(float));"
    manifest = draft(cli, program(allocate + "copy<<<4, 256>>>(a, b, n);"))
    assert manifest["problems"][0]["bytes"] == "4 * (n + 64) + 4 * n"


def test_a_plain_number_of_bytes_is_a_plain_count(cli):
    allocate = "cudaMalloc(&a, 4096); cudaMalloc(&b, 4096);"
    manifest = draft(cli, program(allocate + "copy<<<4, 256>>>(a, b, n);"))
    assert buffers(manifest)["x"] == ("f32", 1024, "in")


def test_a_grid_that_is_read_through_a_pointer_is_guessed(cli):
    manifest = draft(cli, program(ALLOCATE + "int p[1] = {1}; copy<<<*p, 1>>>(a, b, n);"))
    assert manifest["step"]["launch"] == "copy"


def test_a_division_inside_a_guessed_count_stays_whole(cli):
    source = f"""
        __global__ void heads(float *y, int rows, int width) {{
            {THREAD} if (i < rows * width) y[i ^ 1] = 0;
        }}
        void launch(float *y, int rows, int all, int parts) {{
            heads<<<rows, 256>>>(y, rows, all / parts);
        }}
    """
    assert buffers(draft(cli, source))["y"][1] == "rows * (all / parts)"


DOUBLING = "".join(f"#define M{i} M{i + 1} + M{i + 1}\n" for i in range(8)) + "#define M8 1\n"
NESTED = f"int a = n{' * M0' * 15}, b = a{' * a' * 15};" + f"if (i < b{' * b' * 15}) *x = 1;" * 200
OWN_SUM = f"int a = a{' + a' * 2000}; if (a < n) x[blockIdx.x] = 1;"


@pytest.mark.parametrize(
    "source",
    [
        f"__global__ void k(float *x, int n) {{ {OWN_SUM} }}",
        DOUBLING + f"__global__ void k(float *x, int n) {{ {NESTED} }}",
        f"#define F({'a < ' * 20000}) 1\n"
        + program(ALLOCATE + f"copy<<<F(1){' + F(1)' * 99}, 1>>>(a, b, n);"),
        f"__global__ void k(float *x) {{ {'float *x = x;' * 20} {'x[0] = 1;' * 30000} }}",
    ],
    ids=["a sum of itself", "nested products", "unclosed angles", "copies of a pointer"],
)
def test_a_source_that_leads_the_search_round_and_round_is_drafted(cli, source):
    assert draft(cli, source)["variants"]


def test_a_block_that_cannot_be_read_from_the_launch_is_called_a_guess(cli):
    host = f"int main() {{ int n = 4096, t = choose(); {ALLOCATE} copy<<<n / t, t>>>(a, b, n); }}"
    assert "its block is a guess" in draft(cli, COPY + host)["said"]
    assert "its block is a guess" not in draft(cli, COPY)["said"]


def test_an_array_of_arrays_gets_its_role_and_a_size_that_fits(cli):
    source = "void flip(int n, const float x[n][n], float y[n][n])"
    source += "{ for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i][j] = x[j][i]; }"
    manifest = draft(cli, source, name="mine.c")
    assert buffers(manifest) == {"x": ("f32", "n * n", "in"), "y": ("f32", "n * n", "out")}
    assert manifest["problems"][0]["params"] == {"n": 1024}


def test_a_size_whose_name_starts_anothers_is_no_square(cli):
    source = "void copy(const float *x, float *y, int n, int n_cols) { for (int i = 0; i < n; i++)"
    source += " for (int j = 0; j < n_cols; j++) y[i * n_cols + j] = x[i * n_cols + j]; }"
    assert draft(cli, source, name="mine.c")["problems"][0]["params"] == {"n": 1024, "n_cols": 1024}


@pytest.mark.parametrize(
    ("definition", "kind"),
    [("typedef float2 complex;", "f32"), ("using complex = double2;", "f64")],
)
def test_a_type_of_the_files_own_may_be_called_complex(cli, definition, kind):
    source = "__global__ void copy(const complex *x, complex *y, int n)"
    source += "{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = x[i]; }"
    found = buffers(draft(cli, f"{definition}\n{source}"))
    assert found == {"x": (kind, "2 * n", "in"), "y": (kind, "2 * n", "out")}


def test_a_complex_number_is_two_elements(cli):
    source = "#define real double\nvoid square(const real complex *x, _Complex float *y, int n)"
    source += "{ for (int i = 0; i < n; i++) y[i] = x[i] * x[i]; }"
    found = buffers(draft(cli, source, name="mine.c"))
    assert found == {"x": ("f64", "2 * n", "in"), "y": ("f32", "2 * n", "out")}


@pytest.mark.parametrize(
    ("names", "references"),
    [
        ("relu_ref tanh_ref relu_fast tanh_fast", ["relu_ref", "tanh_ref"]),
        ("gelu_exact_ref gelu_tanh_ref gelu_tanh_fast", ["gelu_tanh_ref"]),
        (
            "gelu_exact_ref gelu_tanh_ref gelu_exact_fast gelu_tanh_fast",
            ["gelu_exact_ref", "gelu_tanh_ref"],
        ),
        ("blur_cpu blur_fill_host blur_fast", ["blur_cpu"]),
        ("blur_fill_host blur_cpu blur_fast", ["blur_cpu"]),
        ("fill_host_blur cpu_blur fast_blur", ["cpu_blur"]),
        ("softmax_cpu softplus_cpu softplusfast", ["softplus_cpu"]),
    ],
)
def test_each_function_gets_the_reference_of_its_own_name(cli, names, references):
    rest = "(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i]; }\n"
    manifest = draft(cli, "".join(f"void {name}{rest}" for name in names.split()), name="mine.c")
    assert [problem["reference"] for problem in manifest["problems"]] == references
