"""Two versions are called the same code only if nothing that could change their time differs."""

import copy

import pytest

from support import build_cuda
from support.fake_driver import ADD, FakeDriver
from support.versions import WRONG, gate, promote, upload, variant, verdicts

KERNEL = """
__constant__ int rounds = 1;
__device__ float first[256], second[256];
extern "C" __global__ void vector_add(const float *a, const float *b, float *c, long n)
{
    long i = blockIdx.x * 256L + threadIdx.x;
    for (int k = 0; k < rounds && i < n; k++)
        c[i] = a[i] + b[i] + first[threadIdx.x];
}
"""
STEP = {
    "launch": "vector_add",
    "grid": "ceil_div(n, 256)",
    "block": 256,
    "args": ["a", "b", "c", {"i64": "n"}],
}


@pytest.fixture(scope="module")
def code_id_of(tmp_path_factory):
    with FakeDriver() as driver:
        daemon = driver.start()

        def find(source, **step):
            path = tmp_path_factory.mktemp("source") / "add.cu"
            path.write_text(source)
            variant = {"problem": "vector_add", "name": "mine", "steps": [STEP | step]}
            cubin = build_cuda(path, "cubin", "-lineinfo", arch="90")
            daemon.upload(cubin, {"name": "mine", "variants": [variant]})
            return daemon.result(**ADD | {"kernel": "vector_add/mine"})["code_id"]

        yield find


@pytest.fixture(scope="module")
def original(code_id_of):
    return code_id_of(KERNEL)


@pytest.mark.parametrize(
    "source",
    ["// A comment.\n" + KERNEL, KERNEL + "__global__ void other(int *x) { *x = 1; }\n"],
    ids=["comment", "another_kernel"],
)
def test_an_edit_elsewhere_leaves_the_same_code(code_id_of, original, source):
    assert code_id_of(source) == original


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("rounds = 1", "rounds = 9"),
        ("__device__", "__device__ __managed__"),
        ("void vector_add", "void __cluster_dims__(4) vector_add"),
    ],
)
def test_the_same_instructions_can_be_other_code(code_id_of, original, was, now):
    assert code_id_of(KERNEL.replace(was, now)) != original


def test_another_launch_is_other_code(code_id_of, original):
    assert code_id_of(KERNEL, shared_bytes=1024) != original


def test_host_code_is_the_same_only_with_the_same_software(daemon):
    run = daemon.run(kernel="vector_add/reference", params={"n": 1000}, iterations=5)
    samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
    upgraded = copy.deepcopy(run)
    upgraded["environment"]["devices"][0]["versions"]["cc"] = "99"
    for other, is_same in (run, True), (upgraded, False):
        body = {"source": "a test", "run": other, "samples": samples}
        query = {"a": run["id"], "b": daemon.post("/imports", body).expect(201)["id"]}
        (row,) = daemon.get("/compare", query=query).expect(200)["rows"]
        assert row.get("same_code", False) == is_same


def test_the_same_code_can_be_slower_with_another_seed(daemon):
    request = {"kernel": "vector_add/reference", "params": {"n": 1000}, "iterations": 5}
    first = daemon.run(**request)["id"]
    for seed, cause in (1, "the machine's"), (2, "another seed"):
        run = daemon.run(**request, seed=seed)
        samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
        slow = run["results"][0]["timings"]["wall"]
        slow |= dict.fromkeys(("estimate_ns", "ci_low_ns", "ci_high_ns"), 1000000000.0)
        samples[0]["wall"] = [10**9] * 5
        body = {"source": "a test", "run": run, "samples": samples}
        query = {"a": first, "b": daemon.post("/imports", body).expect(201)["id"]}
        (row,) = daemon.get("/compare", query=query).expect(200)["rows"]
        assert row["same_code"] and cause in row["message"]
        assert row["advice"] == ("similar" if seed == 1 else "slower")


def test_two_profiles_give_the_counts_of_instructions_that_differ(fake_driver, tmp_path):
    daemon, runs = fake_driver.start(), []
    for source in KERNEL, KERNEL.replace("c[i] = a[i] + b[i]", "c[i] = a[i]"):
        (tmp_path / "add.cu").write_text(source)
        variants = [{"problem": "vector_add", "name": "mine", "steps": [STEP]}]
        cubin = build_cuda(tmp_path / "add.cu", "cubin", arch="90")
        daemon.upload(cubin, {"name": "mine", "variants": variants})
        runs.append(daemon.run(**ADD | {"kernel": "vector_add/mine", "kind": "profile"})["id"])
    query = dict(zip("ab", runs, strict=True))
    changes = daemon.get("/profiles/compare", query=query).expect(200)["changes"]
    (loads,) = [each for each in changes if each["field"].endswith(".global_load_32")]
    assert loads["a"] > loads["b"] > 0
    text = daemon.get("/profiles/compare", query=query | {"format": "text"}).text
    assert [loads["field"], str(loads["a"]), str(loads["b"])] in map(str.split, text.splitlines())


def test_a_plugin_passes_against_itself_but_is_checked_and_held_to_budgets(daemon):
    noisy = upload(daemon, plain=variant("fickle"))
    promote(daemon, noisy)
    (case,) = gate(daemon, noisy, threshold=0.001, budget_s=0.2)["cases"]
    assert (case["verdict"], case["same_code"]) == ("pass", True)
    (other,) = gate(daemon, upload(daemon), budget_s=0.2)["cases"]
    assert set(case) >= set(other) - {"deviation", "first_round"}
    assert gate(daemon, noisy, budget_s=0.2, budgets={"max_ns": 1})["verdict"] == "fail"
    wrong = upload(daemon, WRONG, truth=variant("truth"), plain=variant())
    assert verdicts(gate(daemon, wrong, f"@{wrong}"))["lib/plain"] == "error"
