"""A plugin's source, its difference from another's, and lines where no GPU gives any."""

import json

import pytest

from support import build_c, doubling
from support.cli import Cli

HEADER = "#pragma once\n// <b>half</b>\n#define FACTOR 2\n"
MAIN = """#include "factor.h"
#include <unistd.h>

void plain(const int *x, int *y, long n)
{
    for (long i = 0; i < n; i++)
        y[i] = FACTOR * x[i];
}
"""
SLEEPING = MAIN.replace("{\n", "{\n    usleep(2000);\n")
STEP = {"call": "plain", "args": ["x", "y", {"i64": "n"}]}


@pytest.fixture
def cli(daemon, tmp_path):
    return Cli(tmp_path, daemon)


def upload(cli, main=MAIN, header=HEADER, **more):
    problem = {
        key: value for key, value in doubling.problem(name="lib").items() if key != "reference"
    }
    variants = [{"problem": "lib", "name": "plain", "runs_on": "cpu", "steps": [STEP]}]
    cli.write(
        "lib.json", json.dumps({"name": "lib", "problems": [problem], "variants": variants} | more)
    )
    cli.write("factor.h", header)
    return cli("plugin", "upload", cli.write("lib.c", main)).expect().strip()


def files(daemon, path, member, **query):
    return {
        each["name"]: each[member] for each in daemon.get(path, query=query).expect(200)["files"]
    }


def test_a_source_comes_back_as_the_files_that_were_written(daemon, cli):
    assert files(daemon, f"/plugins/{upload(cli)}/source", "text") == {
        "lib.c": MAIN,
        "factor.h": HEADER.removeprefix("#pragma once"),
    }


@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        (b"\xef\xbb\xbf" + MAIN.replace("\n", "\r\n").encode(), MAIN),
        (MAIN.rstrip().encode(), MAIN),
        (MAIN.encode() + b"// caf\xe9\n", MAIN + "// caf\ufffd\n"),
        (MAIN.encode() + b'#line 2 "lib.c"\nint late;\n', MAIN + '#line 2 "lib.c"\nint late;\n'),
    ],
    ids=["windows", "no_last_newline", "latin_1", "own_line_mark"],
)
def test_an_odd_source_is_shown_whole(daemon, cli, saved, shown):
    assert files(daemon, f"/plugins/{upload(cli, saved)}/source", "text")["lib.c"] == shown


def test_a_difference_cannot_drive_the_terminal(cli):
    printed = cli("plugin", "diff", upload(cli), upload(cli, MAIN + "// \x1b[2J\x9b\n")).expect()
    assert "[2J" in printed and not {"\x1b", "\x9b"} & set(printed)


def test_a_difference_names_only_what_changed(daemon, cli):
    first, second = upload(cli), upload(cli, header=HEADER + "int added;\n", description="New")
    changes = files(daemon, f"/plugins/{second}/diff", "diff", **{"from": first})
    assert list(changes) == ["factor.h", "manifest"]
    assert changes["factor.h"].endswith(" #define FACTOR 2\n+int added;\n")
    assert '+  "description": "New"' in changes["manifest"]
    assert files(daemon, f"/plugins/{first}/diff", "diff", **{"from": first}) == {}
    assert "+int added;" in cli("plugin", "diff", first[:12], second[:12]).expect()
    assert "from: " in daemon.get(f"/plugins/{first}/diff").problem(400)
    assert "from: " in daemon.get(f"/plugins/{first}/diff?from=abcdef12").problem(404)


def test_a_binary_has_no_source_and_only_differs(daemon):
    manifest = {
        "name": "binary",
        "variants": [{"problem": "vector_add", "name": "b", "steps": [{"call": "f"}]}],
    }
    first, second = (
        daemon.upload(build_c(f"int f(void) {{ return {n}; }}"), manifest)["id"] for n in (0, 1)
    )
    assert files(daemon, f"/plugins/{first}/source", "text") == {}
    assert files(daemon, f"/plugins/{second}/diff", "diff", **{"from": first}) == {"plugin.so": ""}


def test_a_failed_gate_shows_the_change_only_to_an_admin(daemon, cli):
    daemon.put("/baselines/main", {"plugin": upload(cli)}).expect(200)
    slow = upload(cli, SLEEPING)
    printed = cli("gate", "lib", "--threshold", "50%", "--lines")
    assert "+    usleep(2000);" in printed.expect(1)
    assert "no lines, since this variant runs on the cpu" in printed.err
    token = daemon.post("/tokens", {"name": "runner", "scope": "run"}).expect(201)["token"]
    hidden = cli("gate", "lib", "--threshold", "50%", env={"KGAUGE_TOKEN": token}).expect(1)
    assert "usleep" not in hidden and "With an admin token" in hidden
    daemon.get(f"/plugins/{slow}/source", token=token).problem(403)


def test_two_profiles_show_the_change_or_that_there_is_none(daemon, cli):
    a, b = (with_lines(daemon, upload(cli, main), {}) for main in (MAIN, SLEEPING))
    changed, same = (cli("compare", a, other).expect() for other in (b, a))
    assert "+    usleep(2000);" in changed and "the same code" not in changed
    assert "the same code" in same and "What changed" not in same
    assert cli("compare", f"{b}:0", b, "--json").json()["same_code"]


def test_a_line_that_looks_like_the_bundlers_own_is_shown(daemon, cli):
    main = (
        MAIN + "int kept; // KGAUGE_ONCE_\n#ifndef KGAUGE_ONCE_0\n#define KGAUGE_ONCE_0\n#endif\n"
    )
    assert files(daemon, f"/plugins/{upload(cli, main)}/source", "text")["lib.c"] == main


def with_lines(daemon, plugin, caused):
    """Stores a profile of the plugin with made-up lines, and gives the run's id."""
    run = daemon.run(kind="profile", kernel=f"lib/plain@{plugin}", iterations=3)
    run["results"][0]["profile"]["lines"] = [
        {
            "file": "lib.c",
            "line": line,
            "samples_percent": share,
            "caused_percent": share,
            "stalls": {},
        }
        for line, share in caused.items()
    ]
    samples = daemon.get(f"/runs/{run['id']}/samples").json["results"]
    return daemon.post("/imports", {"source": "a test", "run": run, "samples": samples}).expect(
        201
    )["id"]


def test_lines_that_an_edit_has_moved_are_paired(daemon, cli):
    a = with_lines(daemon, upload(cli), {7: 90, 6: 10})
    b = with_lines(daemon, upload(cli, SLEEPING), {6: 98, 8: 1.5, 7: 0.5})
    lines = daemon.get("/profiles/compare", query={"a": a, "b": b}).expect(200)["lines"]
    assert (lines[0]["text"], "a" in lines[0]) == ("usleep(2000);", False)
    assert {each["a"]: each["b"] for each in lines[1:]} == {
        "lib.c:6": "lib.c:7",
        "lib.c:7": "lib.c:8",
    }
    token = daemon.post("/tokens", {"name": "reader", "scope": "read"}).expect(201)["token"]
    for form in "json", "text":
        assert (
            "usleep"
            not in daemon.get(
                "/profiles/compare", query={"a": a, "b": b, "format": form}, token=token
            ).text
        )
    assert "usleep(2000);" in cli("show", b).expect()


def test_without_cupti_the_rest_of_a_profile_stands(fake_driver):
    result = fake_driver.start().result(
        kind="profile", kernel="vector_add/naive", params={"n": 5000}, lines=True, iterations=3
    )
    (warning,) = [each for each in result["warnings"] if each["code"] == "no_lines"]
    assert (result["status"], result["profile"]["set"]) == ("ok", "default")
    assert warning["message"].startswith("there are no lines, since ") and warning["remedy"]


def test_only_a_profile_has_lines(shared_daemon):
    assert "lines" in shared_daemon.post("/runs", {"kernel": "vector_add", "lines": True}).problem(
        422
    )
