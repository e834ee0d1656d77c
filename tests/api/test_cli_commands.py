"""The commands that ask the daemon, and the help for all of them."""

import http.server
import json
import re
import subprocess
import threading

import pytest

from support import ROOT, binary, doubling
from support.cli import Cli
from support.doubling import QUICK, until
from support.jetsons import AGX_ORIN, lay_out


@pytest.fixture
def cli(daemon, tmp_path):
    return Cli(tmp_path, daemon)


def rows(outcome):
    return [line.split() for line in outcome.expect().splitlines()[1:]]


def test_runs_are_listed_filtered_compared_and_deleted(cli):
    assert "no runs yet" in cli("show").refusal()
    doubling.install(cli.daemon)
    for spin_us, note in [(0, "a & b"), (30000, "c")]:
        cli.daemon.run(
            kernel="twice/plain", params={"spin_us": spin_us}, tags={"note": note}, **QUICK
        )
    assert [row[0] for row in rows(cli("runs"))] == ["2", "1"]
    assert [row[0] for row in rows(cli("runs", "--tag", "note=a & b"))] == ["1"]
    cursor = cli("runs", "--limit", "1").err.split()[-1]
    assert [row[0] for row in rows(cli("runs", "--cursor", cursor))] == ["1"]
    assert "spin_us is 0 in a, and 30000 in b" in cli("compare", 1, 2).expect()
    assert cli("compare", 1, 2, "--json").json()["rows"][0]["ratio"] > 1
    assert cli("compare", 1, 2, "--markdown").expect().startswith("###")
    cli("runs", "delete", 1).expect()
    assert "no run" in cli("show", 1).refusal()


def test_show_waits_for_a_queued_run_and_gives_its_status(cli):
    doubling.install(cli.daemon, doubling.variant("plain", "wrong"))
    run_id = cli("run", "twice/plain", "--no-wait").expect().strip()
    assert "wrong_result" in cli("show", run_id, "--wait").expect(1)
    cli("show", run_id).expect(0)


def test_kernels_devices_and_plugins_are_listed(cli):
    assert ["a", "in", "f32", "m", "*", "k"] in rows(cli("kernels", "matmul"))
    assert {k["problem"] for k in cli("kernels", "relu", "--json").json()["kernels"]} == {"relu"}
    assert rows(cli("devices"))[0][0] == "cpu"
    plugin = doubling.install(cli.daemon)["id"]
    assert rows(cli("plugin", "list", "twice"))[0][:2] == ["twice", plugin[:12]]
    cli("plugin", "delete", plugin).expect()
    assert "twice" not in cli("kernels").expect()


def test_a_token_works_until_it_is_revoked(cli):
    env = {"KGAUGE_TOKEN": cli("token", "create", "ci", "--expires", "1").expect().strip()}
    assert ["ci", "run"] in [row[:2] for row in rows(cli("token"))]
    cli("devices", env=env).expect()
    assert "admin" in cli("token", env=env).refusal()
    cli("token", "revoke", "ci").expect()
    assert "refused the token" in cli("devices", env=env).refusal()


def test_an_uploaded_data_set_fills_an_input(cli):
    doubling.install(cli.daemon)
    cli.write("my prices.csv", "day,close\n1,10\n2,21\n")
    cli(
        "dataset", "upload", "my prices.csv", "--name", "p", "--columns", "close", "--type", "i32"
    ).expect()
    out = cli("run", "twice/plain", "n=2", "--input", "x=p", "--head", "2", "--iterations", "2")
    assert "y = 20, 42" in out.expect()
    cli("dataset", "delete", "p").expect()
    assert cli("dataset", "--json").json()["datasets"] == []


def test_random_numbers_keep_to_their_range_and_seed(cli):
    def create(*flags):
        dice = ["dice", "1e3", "--type", "u8", "--min", "5", "--max", "6", "--json"]
        return cli("dataset", "create", *dice, *flags).json()

    first = create()
    assert (first["count"], {int(value) for value in first["head"]}) == (1000, {5, 6})
    assert first["id"] == create()["id"] != create("--seed", "2")["id"]
    assert "cannot hold" in cli("dataset", "create", "d", 5, "--type", "u8", "--min", -1).refusal()


def findings(outcome, status):
    return {check["name"]: check for check in outcome.json(status)["checks"]}


def test_doctor_finds_no_gpu_with_or_without_a_daemon(cli):
    assert findings(cli("doctor", "--json"), 1)["cuda"]["status"] == "fault"
    assert findings(cli("doctor", "--json", env={"KGAUGE_TOKEN": ""}), 1)["access"]["remedy"]
    assert "fix: " in Cli(cli.folder)("doctor", "--local").expect(1)


def test_doctor_gives_the_fixes_for_a_jetson(fake_driver, tmp_path):
    env = lay_out(tmp_path / "system", AGX_ORIN) | {"FAKE_CUDA_INTEGRATED": "1"}
    done = Cli(tmp_path, fake_driver.start(env=env))("doctor", "--json")
    found = findings(done, done.status)
    assert done.status == (found["nvrtc"]["status"] == "fault")
    assert "jetson_clocks" in found["clocks"]["remedy"]
    assert (found["cuda"]["status"], found["tracing"]["status"]) == ("ok", "warning")


def test_a_profile_on_the_cpu_names_its_kernel_only_in_the_table(cli):
    shown = cli("profile", "relu/reference", "n=1000", "--iterations", "2").expect()
    assert "there are no counters" in shown and "relu/reference" not in shown


def test_a_profiles_report_is_fetched_by_its_run_or_tag(fake_driver, tmp_path):
    cli = Cli(tmp_path, fake_driver.start(env={"KGAUGE_NCU": str(ROOT / "tests/fakes/ncu")}))
    profile = ["profile", "vector_add/naive", "n=1000", "--iterations", "2", "--tool", "ncu"]
    assert "kgauge report 1" in cli(*profile, "--report-tag", "first").expect()
    cli(*profile, "--set", "full").expect()
    path = cli("report", 1).expect().strip()
    assert (tmp_path / path).read_bytes() == cli.daemon.get("/runs/1/report").body
    assert cli("report", "--report-tag", "first").expect().strip() == path
    assert "--set=full" in (tmp_path / cli("report").expect().strip()).read_text()
    assert [row[0] for row in rows(cli("report", "--list"))] == ["2", "1"]


class Reports(http.server.BaseHTTPRequestHandler):
    """Stands in for a daemon that has run Nsight Compute."""

    def do_GET(self):
        listed = json.dumps({"reports": [{"name": name} for name in self.server.names]})
        self.send_response(200)
        self.end_headers()
        self.wfile.write((self.path if self.path.startswith("/reports/") else listed).encode())


def test_a_report_is_fetched_and_opened_and_its_name_is_not_trusted(tmp_path):
    cli = Cli(tmp_path)
    cli.write("viewer", '#!/bin/sh\ncp "$1" part && mv part opened\n')
    (tmp_path / "viewer").chmod(0o755)
    with http.server.HTTPServer(("127.0.0.1", 0), Reports) as server:
        server.names = ["new.ncu-rep", "old.ncu-rep"]
        cli.env["KGAUGE_URL"] = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            assert "open it in ncu-ui" in cli("report", "--open", "--dry-run").expect()
            assert not (tmp_path / "reports").exists()
            assert cli("report").expect() == "reports/ncu/new.ncu-rep\n"
            cli("report", "old", "--folder", "my reports", "--app", "./viewer").expect()
            server.names = ["../out.ncu-rep"]
            assert "no name for a report" in cli("report").refusal()
        finally:
            server.shutdown()
    until((tmp_path / "opened").exists)
    assert (tmp_path / "opened").read_text() == "/reports/old.ncu-rep"


def test_every_command_has_an_example_a_manual_section_and_a_row_in_the_docs(tmp_path):
    cli = Cli(tmp_path)
    names = re.findall(r"^  (\w+) ", cli("--help").expect(), re.MULTILINE)
    manual, page = cli("manual").expect(), (ROOT / "docs" / "cli.md").read_text()
    assert {"run", "init", "gate", "doctor", "serve"} <= set(names)
    for name in names:
        assert re.search(rf"Examples?:\n  kgauge {name}\b", cli(name, "--help").expect())
        assert f".SS {name}\n" in manual
        assert re.search(rf"^\| (`[^`]*`, )*`{name}\b", page, re.MULTILINE)
    assert re.fullmatch(r"kgauge \d+\.\d+\.\d+\n", cli("--version").expect())


def test_the_help_the_manual_and_completion_list_the_same_flags(tmp_path):
    cli = Cli(tmp_path)
    sections = cli("manual").expect().replace("\\-", "-").split(".SS ")[1:]
    assert [section.split()[0] for section in sections] == cli("complete", "").expect().split()
    for section in sections:
        name = section.split()[0]
        flags = [*re.findall(r"\\fB(--[\w-]+)", section), "--help"]
        assert flags == re.findall(r"^  (--[\w-]+)", cli(name, "--help").expect(), re.MULTILINE)
        assert flags == cli("complete", name, "--").expect().split()


def test_a_first_slip_is_told_what_to_type(cli):
    assert "a command must come before" in cli("--local", "run", "relu").refusal()
    assert "--chip GA10B" in cli("counters").refusal()
    assert "kgauge init" in cli("run", cli.write("sum.c", "int sum;")).refusal()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("ga", ["gate"]),
        ("gate --thr", ["--threshold"]),
        ("run --cache ''", ["cold", "hot"]),
        ("run --cache =", ["cold", "hot"]),
        ("run --cache = c", ["cold"]),
        ("help ga", ["gate"]),
        ("--v", ["--version"]),
        ("token ''", ["list", "create", "revoke"]),
        ("run sax", []),
    ],
)
def test_bash_completes_commands_flags_and_choices(words, offered):
    script = f"""source "$1"; COMP_WORDS=(kgauge {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _kgauge "$2"; echo "${{COMPREPLY[@]}}" """
    command = ["bash", "-c", script, "-", ROOT / "packaging" / "completion.bash", binary()]
    assert subprocess.check_output(command, text=True).split() == offered


SECRET = "0123456789abcdef" * 4
SAVED_TOKENS = {
    "no line end": SECRET.encode(),
    "byte order mark and CRLF": f"{SECRET}\r\n".encode("utf-8-sig"),
    "UTF-16": f"\ufeff{SECRET}\r\n".encode("utf-16-le"),
    "big-endian UTF-16": f"\ufeff{SECRET}\n".encode("utf-16-be"),
    "blank lines": f"\r\n\t{SECRET} \r\n\r\n\r\n".encode(),
    "a note below": f"{SECRET}\nthe token of the build machine\n".encode(),
    "not ASCII": f"{SECRET}é\n".encode(),
}


@pytest.mark.parametrize("form", SAVED_TOKENS)
def test_the_command_reads_any_admin_token_that_the_daemon_accepts(tmp_path, form):
    cli = Cli(tmp_path)
    cli.write("data/admin.token", SAVED_TOKENS[form])
    server = cli.start("serve", "--listen", "127.0.0.1:0", "--data", "data", "--no-ceilings")
    try:
        assert "listening" in server.stdout.readline()
        tokens = cli("token", "list", "--data", "data", "--json").json()["tokens"]
    finally:
        server.terminate()
        cli.finish(server).expect()
    assert [token["name"] for token in tokens] == ["admin"]


def test_json_escapes_every_control_character(daemon, cli):
    tags = {"note\x9b": "\x1b[2J \x7f \x80\x9b2J\x9f \xa0é"}
    run = daemon.run(kernel="vector_add/reference", params={"n": 8}, iterations=1, tags=tags)
    for words in (["runs", "--json"], ["show", 1, "--json"], ["show", 1, "--format", "json"]):
        done = cli(*words)
        assert not [c for c in done.expect()[:-1] if c < " " or "\x7f" <= c < "\xa0"]
        assert done.json().get("runs", [done.json()])[0]["tags"] == run["tags"] == tags


def test_an_empty_token_is_not_replaced_by_the_admins_in_silence(daemon, cli):
    done = cli("token", "list", "--data", daemon.data, env={"KGAUGE_TOKEN": ""})
    assert "admin" in done.expect() and "KGAUGE_TOKEN is empty" in done.err
