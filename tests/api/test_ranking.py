"""Rankings. Imported samples give the rankings exact figures to work on."""

import csv

import pytest

from support.doubling import QUICK, install, library, manifest, problem, variant


def timed(name, time_ns, clock="gpu", **more):
    samples = time_ns if isinstance(time_ns, list) else [time_ns] * 20
    return {"kernel": f"vector_add/{name}", "samples": {clock: samples}, **more}


def ranked(daemon, *results):
    body = {"source": "a test", "device": {"name": "Some GPU"}, "results": results}
    return daemon.post("/imports", body).expect(201)["results"]


def column(results, name):
    return [result["ranking"].get(name) for result in results]


def test_ranks_and_speedups(shared_daemon):
    results = ranked(
        shared_daemon,
        timed("slow", 8000),
        timed("old_library", 4000, library="Old"),
        timed("fast", 1000),
        timed("library", 2000, library="New"),
    )
    assert column(results, "rank") == [4, 3, 1, 2]
    assert column(results, "speedup_over_slowest") == [1, 2, 8, 4]
    assert column(results, "speedup_over_library") == [0.25, 0.5, 2, 1]
    assert set(column(results, "library_kernel")) == {"vector_add/library"}
    assert not any(column(results, "tied"))


def test_ties_are_within_precision_or_overlap_and_do_not_chain(shared_daemon):
    close = ranked(shared_daemon, timed("a", 10000), timed("b", 10040), timed("c", 10080))
    assert (column(close, "rank"), column(close, "tied")) == ([1, 1, 3], [True, True, False])
    noisy = ranked(shared_daemon, timed("a", 10000), timed("b", [8000, 11000, 14000]))
    assert column(noisy, "rank") == [1, 1]
    assert column(noisy, "speedup_over_library") == [None, None]


def test_csv_has_each_results_group_tie_and_warnings(shared_daemon):
    results = [timed("a", 10000), timed("b", 10040), timed("c", 50, "wall")]
    results.append(timed("a", 100, params={"n": 2}))
    body = {"source": "a test", "device": {"name": "Some GPU"}, "results": results}
    run = shared_daemon.post("/imports", body).expect(201)
    rows = csv.DictReader(shared_daemon.get(f"/runs/{run['id']}?format=csv").text.splitlines())
    assert [(row["group"], row["tied"], row["warnings"]) for row in rows] == [
        ("1", "true", "ranked_apart"),
        ("1", "true", "ranked_apart"),
        ("2", "false", "ranked_apart"),
        ("3", "false", ""),
    ]


def test_a_few_noisy_samples_do_not_tie_with_far_faster_ones(shared_daemon):
    results = ranked(shared_daemon, timed("a", 1000), timed("b", [10**6, 10**6, 10**8]))
    assert results[1]["timings"]["gpu"]["ci_low_ns"] == 0
    assert column(results, "rank") == [1, 2]


def test_each_size_is_ranked_apart_and_each_sweeps_best_point_is_marked(shared_daemon):
    results = ranked(
        shared_daemon,
        timed("a", 300, params={"n": 1}, variant_params={"block": 32}),
        timed("a", 200, params={"n": 1}, variant_params={"block": 64}),
        timed("b", 100, params={"n": 1}),
        timed("a", 900, params={"n": 2}, variant_params={"block": 32}),
    )
    assert column(results, "group") == [1, 1, 1, 2]
    assert column(results, "best") == [False, True, True, True]
    assert column(results, "of") == [3, 3, 3, 1]
    assert not any(result["warnings"] for result in results)


@pytest.mark.parametrize(
    ("other", "words"),
    [(timed("b", 50, "wall"), "another clock"), (timed("b", 50, cache="hot"), "another cache")],
)
def test_unlike_measurements_are_ranked_apart_and_say_so(shared_daemon, other, words):
    results = ranked(shared_daemon, timed("a", 100), other, timed("c", 200))
    assert (column(results, "group"), column(results, "rank")) == ([1, 2, 1], [1, 1, 2])
    (warning,) = results[1]["warnings"]
    assert warning["code"] == "ranked_apart"
    assert words in warning["message"]


def test_wrong_result_is_never_ranked(daemon):
    install(daemon, variant("slow", spin_us=5000), variant("wrong", "wrong"))
    reference, slow, wrong = daemon.run(kernel="twice", **QUICK)["results"]
    assert "ranking" not in wrong
    assert column([reference, slow], "of") == [2, 2]
    times = [result["timings"]["wall"]["estimate_ns"] for result in (reference, slow)]
    assert reference["ranking"]["speedup_over_slowest"] == pytest.approx(max(times) / times[0])


def test_two_definitions_of_a_problem_are_ranked_apart(daemon):
    old = install(daemon)
    daemon.upload(library(), manifest(problems=[problem(bytes="16 * n")]))
    results = daemon.run(kernel=["twice/plain", f"twice/plain@{old['id']}"], **QUICK)["results"]
    assert column(results, "of") == [1, 1]
    for result in results:
        assert any("another definition" in warning["message"] for warning in result["warnings"])
