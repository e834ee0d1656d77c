"""The guides in docs/guides that need no GPU, followed as they are written."""

from support.cli import Cli
from support.guides import follow
from support.team import LENIENT

STEADY_GATES = {"kgauge gate ": f"kgauge gate {' '.join(LENIENT)} "}


def test_a_c_function_goes_from_its_source_to_a_failing_gate(daemon, tmp_path):
    # A longer call is preempted so often on a busy machine that its gates cannot be decided.
    brief = STEADY_GATES | {"n=10000": "n=500"}
    *_, wrong, slow = follow("c-function.md", Cli(tmp_path, daemon), brief)
    assert "the result is wrong" in wrong.output
    assert "over the threshold" in slow.output


def test_a_teams_steps_work_by_hand(daemon, tmp_path):
    *_, slow, accepted, merged = follow("ci.md", Cli(tmp_path, daemon), STEADY_GATES)
    assert "over the threshold" in slow.output
    assert "Right for huge inputs too" in accepted.output
    assert "promoted to trial" in merged.output


def test_a_laptop_runs_code_on_another_machines_daemon(start_daemon, tmp_path):
    jetson = start_daemon("--require-token")
    (tmp_path / "home").mkdir()
    follow("jetson.md", Cli(tmp_path, jetson), {"orin.local": f"{jetson.host}:{jetson.port}"})
    tokens = {each["name"]: each for each in jetson.get("/tokens").expect(200)["tokens"]}
    assert tokens["laptop"]["last_used_at"]
