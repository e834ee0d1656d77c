"""Data sets, the inputs of a run, and the heads of its outputs."""

import re
import struct
from pathlib import Path

import pytest

from support import build_c, doubling
from support.client import multipart
from support.datasets import try_upload, upload
from support.doubling import QUICK


def npy(descr, shape, data):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def doubled(daemon, dataset, **request):
    inputs = {"x": {"dataset": dataset}}
    return daemon.result(kernel="twice/plain", inputs=inputs, head=8, **QUICK, **request)


def codes(result):
    return {warning["code"] for warning in result.get("warnings", [])}


@pytest.fixture
def twice(daemon):
    doubling.install(daemon)
    return daemon


def test_text_raw_and_npy_fill_a_buffer_alike(twice):
    packed = struct.pack("<4h", 1, -2, 3, 400)
    upload(twice, "text.csv", b"\xef\xbb\xbfa;b\r\n1,0;-2\r\n3;400\r\n")
    upload(twice, "raw.bin", packed, type="i16", decimal="", columns="")
    array = upload(twice, "array.npy", npy("<i2", (2, 2), packed))
    assert (array["format"], array["type"], array["shape"]) == ("npy", "i16", [2, 2])
    assert array["id"] == twice.get("/datasets/raw").expect(200)["id"]
    for name in ["text", "raw", "array", array["id"][:6]]:
        result = doubled(twice, name)
        assert result["verification"]["status"] == "passed"
        assert result["params"]["n"] == 4
        assert result["outputs"] == {
            "y": {"type": "i32", "count": 4, "head": ["2", "-4", "6", "800"]}
        }
    assert result["inputs"] == {"x": {"kind": "dataset", "dataset": array["id"]}}


def test_the_notes_tell_of_a_total_that_was_read_as_data(daemon):
    read = upload(daemon, "sold.csv", "name,price\nann,1\nbob,2\nTotal,3\n", columns="price")
    assert read["head"] == ["1", "2", "3"]
    assert any(note.startswith("line 4 looks like a total") for note in read["notes"])


def test_a_name_has_versions_that_outlast_a_restart(daemon):
    first = try_upload(daemon, "My prices (2).txt", "1 2 3").expect(201)
    name = first["name"]
    assert name == "My_prices_2_"
    second = try_upload(daemon, "other.txt", "4 5 6", name=name).expect(201)
    daemon.restart()
    versions = daemon.get("/datasets", query={"name": name}).expect(200)["datasets"]
    assert versions == [second, {**first, "current": False}]
    assert try_upload(daemon, "again.txt", "1\n2\n3\n", name=name).expect(200)["id"] == first["id"]
    assert [each["id"] for each in daemon.get("/datasets").expect(200)["datasets"]] == [first["id"]]
    daemon.delete(f"/datasets/{first['id']}").expect(204)
    assert daemon.get(f"/datasets/{name}").expect(200) == second
    daemon.delete(f"/datasets/{name}").expect(204)
    assert "unknown data set" in daemon.get(f"/datasets/{name}").problem(404)
    assert not list((daemon.data / "datasets").iterdir())


def test_a_bad_upload_is_refused_with_its_cause(shared_daemon):
    for contents, fields, words in [
        ("1\n2\n3x\n", {}, 'line 3, column 1: "3x" is not a number'),
        ("1 300", {"type": "u8"}, "line 1, column 2: 300 does not fit in u8"),
        ("1", {"typ": "u8"}, 'did you mean "type"'),
        ("1", {"type": "float"}, "f32"),
        ("1", {"name": "a/b"}, "name: "),
        ("1", {"skip_lines": "-1"}, "skip_lines: "),
        ("1", {"file": "2"}, "given twice"),
        ("", {}, "no numbers"),
        (b"\0\0\x80\x3f", {}, "format=raw"),
        (b"\0\0\x80", {"format": "raw", "type": "f32"}, "3 bytes"),
    ]:
        assert words in try_upload(shared_daemon, "bad.txt", contents, **fields).problem(422)
    assert "multipart" in shared_daemon.post("/datasets", "1 2 3").problem(400)
    body, headers = multipart([("file", "bad.txt", b"1")])
    shared_daemon.post("/datasets", body, headers=headers, token=None).problem(401)
    shared_daemon.get("/datasets/bad").problem(404)


def test_a_bad_request_is_refused_before_it_is_queued(daemon):
    upload(daemon, "three.txt", "1 2 3")
    upload(daemon, "two.txt", "1 2")
    three = {"dataset": "three"}
    for inputs, params, words in [
        ({"a": {"dataset": "thre"}}, {}, 'did you mean "three"'),
        ({"c": three}, {}, 'no in or inout buffer is named "c"'),
        ({"a": three}, {"n": [3, 4]}, '"three" has 3 elements, and the buffer needs 4 (n)'),
        ({"a": three, "b": {"dataset": "two"}}, {}, "cannot both set n"),
        ({"a": {"kind": "constant", "value": "m"}}, {}, '"m"'),
    ]:
        request = {"kernel": "vector_add", "inputs": inputs, "params": params}
        assert words in daemon.post("/runs", request).problem(422)
    assert daemon.get("/runs").expect(200)["runs"] == []


def test_a_sweep_takes_the_first_elements_and_says_so(twice):
    upload(twice, "ramp.txt", "1 2 3 4")
    request = {"inputs": {"x": {"dataset": "ramp"}}, "params": {"n": [2, 4]}, "head": 3}
    cut, whole = twice.run(kernel="twice/plain", **request, **QUICK)["results"]
    assert [each["outputs"]["y"]["head"] for each in (cut, whole)] == [["2", "4"], ["2", "4", "6"]]
    assert "dataset_cut" in codes(cut) - codes(whole)


def test_an_element_that_does_not_fit_is_never_rounded(twice):
    upload(twice, "halves.txt", "1 2.5")
    result = doubled(twice, "halves")
    assert result["status"] == "error"
    assert "element 1 is 2.5, which does not fit in i32" in result["message"]


def test_a_damaged_file_is_noticed_and_a_new_upload_mends_it(twice):
    file = twice.data / "datasets" / upload(twice, "one.txt", "1")["id"]
    file.unlink()
    file.write_bytes(struct.pack("<q", 2))
    assert "is damaged" in doubled(twice, "one")["message"]
    upload(twice, "one.txt", "1")
    assert doubled(twice, "one")["outputs"]["y"]["head"] == ["2"]


def test_a_queued_run_keeps_the_version_that_it_was_given(twice):
    first = upload(twice, "data.txt", "1")
    holder = doubling.hold(twice)
    run = twice.submit(kernel="twice/plain", inputs={"x": {"dataset": "data"}}, head=1, **QUICK)
    upload(twice, "data.txt", "5")
    assert f"run {run['id']} needs" in twice.delete("/datasets/data").problem(409)
    assert len(twice.get("/datasets?name=data").expect(200)["datasets"]) == 2
    twice.post(f"/runs/{holder}/cancel")
    assert twice.wait(run["id"])["results"][0]["outputs"]["y"]["head"] == ["2"]
    twice.delete(f"/datasets/{first['id']}").expect(204)


def test_results_on_other_inputs_have_another_problem_id(twice):
    upload(twice, "one.txt", "1")
    upload(twice, "same.txt", "1.0")
    upload(twice, "two.txt", "2")
    seeded = twice.result(kernel="twice/plain", params={"n": 1}, **QUICK)
    assert not seeded.keys() & {"inputs", "outputs"}
    one, same, two = (doubled(twice, name)["problem_id"] for name in ["one", "same", "two"])
    assert one == same
    assert len({one, two, seeded["problem_id"]}) == 3


def test_a_manifest_can_name_a_data_set(daemon):
    manifest = doubling.manifest(
        doubling.variant(
            "plain", buffers=[{"name": "t", "type": "u8", "count": 2, "fill": {"dataset": "table"}}]
        )
    )
    manifest["problems"][0]["buffers"][0]["fill"] = {"dataset": "table"}
    daemon.upload(doubling.library(), manifest)
    request = {"kernel": "twice/plain", "params": {"n": 2}, "head": 2, **QUICK}
    assert 'unknown data set "table"' in daemon.post("/runs", request).problem(422)
    table = upload(daemon, "table.txt", "7 8")
    result = daemon.result(**request)
    assert result["outputs"]["y"]["head"] == ["14", "16"]
    assert [fill["dataset"] for fill in result["inputs"].values()] == [table["id"]] * 2


def test_a_wrong_result_shows_its_head(twice):
    upload(twice, "data.txt", "10 20")
    result = doubled(twice, "data", params={"act": doubling.ACT["wrong"]})
    assert (result["status"], result["verification"]["expected"]) == ("wrong_result", "20")
    assert result["outputs"]["y"]["head"] == ["21", "41"]


def test_a_head_ends_at_the_output_s_length(daemon):
    upload(daemon, "mixed.txt", "3 -1 0 4")
    result = daemon.result(
        kernel="compact/threaded", inputs={"x": {"dataset": "mixed"}}, head=9, **QUICK
    )
    assert result["outputs"]["kept"] == {"type": "i32", "count": 2, "head": ["3", "4"]}


def test_only_a_sum_that_was_exact_by_its_inputs_is_loosened(daemon):
    source = "void sum(float *x, float *s, int n) { for (*s = 0; n--;) *s += x[n]; }"
    step = {"call": "sum", "args": ["x", "sum", {"i32": "n"}]}
    variant = {"problem": "reduce", "name": "backwards", "runs_on": "cpu", "steps": [step]}
    daemon.upload(build_c(source), {"name": "backwards", "variants": [variant]})
    upload(daemon, "tenths.txt", " ".join(str(i / 10) for i in range(1000)))
    tenths = {"dataset": "tenths"}
    summed = daemon.result(kernel="reduce/backwards", inputs={"x": tenths}, **QUICK)
    assert summed["verification"]["status"] == "passed"
    assert "default_tolerance" in codes(summed)
    inputs = {"a": tenths, "b": {"kind": "constant", "value": 1}}
    added = daemon.result(kernel="vector_add/reference", inputs=inputs, head=1, **QUICK)
    assert added["outputs"]["c"]["head"] == ["1"]
    assert "default_tolerance" not in codes(added)


def test_both_sides_of_a_gate_get_the_inputs(daemon):
    baseline = doubling.install(daemon)["id"]
    candidate = doubling.install(daemon, edition=1)["id"]
    upload(daemon, "data.txt", "1 2 3")
    request = {"baseline": f"twice/plain@{baseline}", "candidate": f"twice/plain@{candidate}"}
    request |= {"inputs": {"x": {"dataset": "data"}}, "head": 3, "budget_s": 0.2, "cache": "hot"}
    run = daemon.post("/gates", request).expect(200, 409)
    assert len(run["results"]) >= 2
    for result in run["results"]:
        assert result["verification"]["status"] == "passed"
        assert result["outputs"]["y"]["head"] == ["2", "4", "6"]
    assert not run["cases"][0].get("changes")


def test_raw_elements_are_put_as_they_are(twice):
    elements = struct.pack("<4f", 1, 2, 3, 4)
    added = twice.put("/datasets/four?type=f32", elements).expect(201)
    assert (added["count"], added["head"]) == (4, ["1", "2", "3", "4"])
    assert twice.put("/datasets/four?type=f32", elements).expect(200)["id"] == added["id"]
    assert upload(twice, "four.txt", "1 2 3 4", type="f32")["id"] == added["id"]
    assert doubled(twice, added["id"])["outputs"]["y"]["head"] == ["2", "4", "6", "8"]


def test_a_put_that_is_refused_leaves_no_file(daemon):
    assert "type" in daemon.put("/datasets/x", b"1234").problem(400)
    assert "whole number" in daemon.put("/datasets/x?type=f32", b"123").problem(422)
    assert "no numbers" in daemon.put("/datasets/x?type=f32", b"").problem(422)
    daemon.put("/datasets/x?type=f32", b"1234", token=None).problem(401)
    daemon.put("/datasets/x?type=u8", headers={"Content-Length": str(65 << 30)}).problem(413)
    daemon.restart()
    assert not list((daemon.data / "datasets").iterdir())


def test_a_put_takes_no_memory_for_its_size(daemon):
    def peak_kib():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1])

    daemon.put("/datasets/small?type=u8", bytes(1 << 20)).expect(201)
    before = peak_kib()
    assert daemon.put("/datasets/large?type=u8", bytes(260 << 20)).expect(201)["count"] == 260 << 20
    assert peak_kib() - before < 64 << 10


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("0,1\n1.5,2.5\n", "line 1 looks like pandas' default header"),
        ("0\n1.5\n2.5\n", "give skip_lines=1 if it is one"),
        ("####\n1\n2\n", "line 1 was passed over, but its #### may be a number"),
        ("1 2\n#### ####\n5 6\n", "line 2 was passed over, but its #### may be a number"),
    ],
)
def test_a_line_that_may_have_been_misread_has_a_note(shared_daemon, text, note):
    assert note in upload(shared_daemon, "doubtful.csv", text)["notes"][0]


def test_a_long_line_of_hashes_is_refused(shared_daemon):
    refusal = try_upload(shared_daemon, "hashes.csv", "1" + " ###" * 500_000).problem(422)
    assert "is what a spreadsheet shows" in refusal
