"""Whatever is accepted can be read again, and so can what an earlier release accepted."""

import pytest

from support.doubling import QUICK, library, manifest, problem, variant
from support.stored import execute, try_import

ADD = {"kernel": "vector_add/reference", "params": {"n": 8}, **QUICK}


def numbered(prefix, count):
    return {f"{prefix}{i}": i for i in range(count)}


def as_import(daemon, run):
    samples = daemon.get(f"/runs/{run['id']}/samples").expect(200)["results"]
    return {"source": "another box", "run": run, "samples": samples}


@pytest.mark.parametrize(("sizes", "tunables"), [(40, 25), (64, 64)])
def test_a_series_may_have_the_parameters_of_a_problem_and_a_variant(daemon, sizes, tunables):
    own, tuned = numbered("p", sizes), numbered("v", tunables)
    result = {"kernel": "a/b", "params": own, "variant_params": tuned, "samples": {"gpu": [5]}}
    try_import(daemon, results=[result]).expect(201)
    wanted = ",".join(f"{name}={value}" for name, value in (own | tuned).items())
    for query in ({}, {"params": wanted}):
        (series,) = daemon.get("/history", query=query).expect(200)["series"]
        assert series["params"] == own | tuned
    assert 'kernel="a/b"' in daemon.get("/metrics").expect(200)


def test_a_run_with_that_many_parameters_can_be_moved(daemon):
    wide = problem(params={"n": 8} | numbered("p", 63))
    daemon.upload(library(), manifest(variant("plain"), problems=[wide]))
    run = daemon.run(kernel="twice/plain", **QUICK)
    moved = daemon.post("/imports", as_import(daemon, run)).expect(201)
    assert len(moved["results"][0]["params"]) == 66


def test_a_manifest_that_grows_when_it_is_stored_still_loads(daemon):
    tabs = "\t" * 4000  # 2 bytes each as they are sent, and 6 as they are kept
    given = manifest(*(variant(f"v{i}", description=tabs) for i in range(50)))
    id_ = daemon.upload(library(), given)["id"]
    assert daemon.restart().get(f"/plugins/{id_}").expect(200)["manifest"] == given
    assert daemon.result(kernel="twice/v0", **QUICK)["status"] == "ok"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("1969-12-31T23:59:59.500Z", "1969-12-31T23:59:59.500Z"),
        ("0001-01-01T00:00:00.001Z", "0001-01-01T00:00:00.001Z"),
        ("9999-12-31T23:59:60.000Z", "9999-12-31T23:59:59.999Z"),
    ],
)
def test_an_imported_run_may_have_any_date(shared_daemon, given, shown):
    run = shared_daemon.run(**ADD) | {"created_at": given}
    moved = shared_daemon.post("/imports", as_import(shared_daemon, run)).expect(201)
    assert moved["created_at"] == shown


def test_dates_that_were_stored_malformed_are_read(daemon):
    id_ = try_import(daemon).json["id"]
    for stored, shown in [
        ("1970-01-01T00:00:00.-500Z", "1969-12-31T23:59:59.500Z"),
        ("1970-01-01T00:00:00.-05Z", "1969-12-31T23:59:59.995Z"),
        ("10000-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"),
    ]:
        execute(daemon.data, "UPDATE runs SET run = json_set(run, '$.created_at', ?)", stored)
        assert daemon.get(f"/runs/{id_}").expect(200)["created_at"] == shown


def test_an_imported_profile_without_a_time_can_be_compared(daemon):
    run = daemon.run(**ADD)
    run["results"][0] |= {
        "placement": {"imbalance": 1},
        "profile": {},
        "clock": None,
        "timings": None,
    }
    body = as_import(daemon, run)
    body["samples"][0]["wall"] = []
    id_ = daemon.post("/imports", body).expect(201)["id"]
    for format_ in ("json", "text"):
        daemon.get(f"/profiles/compare?a={id_}&b={id_}&format={format_}").expect(200)
