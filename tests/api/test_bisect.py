"""kgauge bisect, on repositories whose steps are large enough to show on a busy machine."""

import pytest

from support.cli import Cli
from support.proposals import proposer
from support.repository import QUICK, Repository

WIDE = ["--threshold", "50%", "--warmup", "2", "--cache", "hot"]
# A longer kernel is preempted so often on a busy machine that its gates cannot be decided.
FAST, SLOW, SLOWER = 8, 32, 128


@pytest.fixture
def cli(daemon, tmp_path):
    return Cli(tmp_path, daemon)


@pytest.fixture
def repo(cli):
    return Repository(cli)


def merge(repo, spin_us, fault=None, subject="Change it", **more):
    """Commits a version, and puts it into main unchecked. Gives the commit."""
    file = repo.save(spin_us, fault, **more)
    commit = repo.commit(subject)
    repo.cli("baseline", "set", "main", file).expect()
    return commit


def bisect(cli, *arguments, status=0, env=None):
    return cli("bisect", *arguments, *WIDE, "--json", env=env).json(status)


def found(report):
    return [(each["kind"], each["bad"].get("commit")) for each in report["findings"]]


def version(daemon, commit):
    log = daemon.get("/baselines/main/log").json["log"]
    return next(entry["plugin"] for entry in log if entry.get("commit") == commit)


def test_each_step_of_36_commits_is_named_round_bad_versions(cli, repo, daemon):
    faults = {0: "crash", 17: "wrong", 18: "crash"}
    commits = [
        merge(repo, FAST if i < 11 else SLOW if i < 29 else SLOWER, faults.get(i), f"Commit {i}")
        for i in range(36)
    ]
    daemon.delete(f"/plugins/{version(daemon, commits[19])}").expect(204)
    token = daemon.post("/tokens", {"name": "runner", "scope": "run"}).expect(201)["token"]
    report = bisect(cli, "lib/plain", "n=32", env={"KGAUGE_TOKEN": token})
    assert found(report) == [("step", commits[11]), ("step", commits[29])]
    assert (report["verdict"], report["versions"]) == ("found", 36)
    step = report["findings"][0]
    assert (step["bad"]["subject"], step["case"]["params"]) == ("Commit 11", {"n": 32})
    assert step["bad"]["plugin"] == version(daemon, commits[11])
    reasons = {each["subject"]: each["reason"] for each in report["skipped"]}
    assert set(reasons) == {"Commit 0", "Commit 17", "Commit 18", "Commit 19"}
    assert "wrong" in reasons["Commit 17"] and "deleted" in reasons["Commit 19"]
    runs = daemon.get("/runs").json["runs"]
    assert [run["tags"] for run in runs] == [{"bisect": "lib/plain"}] * len(report["runs"])
    assert daemon.get("/history").json["series"] == []
    assert "kgauge_kernel_verdict{" not in daemon.get("/metrics").text


def test_the_ends_are_commits_or_ids(cli, repo, daemon):
    commits = [merge(repo, spin_us) for spin_us in (FAST, SLOW, SLOW, SLOWER)]
    repo.commit("Touch no kernel")
    first = bisect(cli, "lib", "--bad", version(daemon, commits[2])[:8])
    assert found(first) == [("step", commits[1])]
    second = bisect(cli, "lib", "--good", commits[1][:8], "--bad", "HEAD")
    assert found(second) == [("step", commits[3])]
    for good, bad in ("HEAD~3", "HEAD~2"), ("HEAD~1", "HEAD"):
        report = bisect(cli, "lib", "--good", good, "--bad", bad, status=3)
        assert report["verdict"] == "no_slowdown" and "the machine" in report["message"]
    assert "swap them" in cli("bisect", "lib", "--good", "HEAD", "--bad", "HEAD~3").refusal()
    assert "--good abcdef12: no version" in cli("bisect", "lib", "--good", "abcdef12").refusal()


def test_a_change_that_undoes_a_gain_is_found_without_good(cli, repo):
    commits = [merge(repo, spin_us) for spin_us in (SLOW, FAST, FAST, SLOW)]
    assert found(bisect(cli, "lib")) == [("step", commits[3])]
    assert found(bisect(cli, "lib", "--good", commits[0], status=3)) == []


def test_a_slowdown_that_was_mended_is_found_from_a_slow_version(cli, repo):
    commits = [merge(repo, spin_us) for spin_us in (FAST, SLOW, FAST)]
    report = bisect(cli, "lib", "--good", commits[0], status=3)
    assert "mended since, and --bad can name a slow version" in report["message"]
    assert found(bisect(cli, "lib", "--bad", commits[1])) == [("step", commits[1])]


def test_an_accepted_slowdown_is_still_a_step(cli, repo):
    merge(repo, FAST)
    gate = cli("gate", repo.save(SLOW), *WIDE, "--json").json(1)
    cli("accept", gate["id"], "--reason", "Handles any length").expect()
    commit = repo.commit("Take \x1b[31many length")
    cli("promote", "main", "lib.c", *QUICK).expect()
    text = cli("bisect", "lib/plain", *WIDE).expect()
    assert "It got slower at one version" in text and "Handles any length" in text
    assert f"commit {commit[:12]}  Take  [31many length" in text


def test_a_kernel_is_followed_through_its_names(cli, repo):
    merge(repo, FAST)
    early = merge(repo, SLOW)
    merge(repo, SLOW, kernel="lib/better", was="plain")
    merge(repo, SLOW, kernel="lib/better")
    merge(repo, SLOW, stem="other")
    merge(repo, SLOW, kernel="scale/best", was="lib/better")
    merge(repo, SLOW, kernel="scale/best")
    late = merge(repo, SLOWER, kernel="scale/best")
    for name in "scale/best", "lib/plain":
        report = bisect(cli, name)
        assert (found(report), report["versions"]) == ([("step", early), ("step", late)], 7)


def test_it_says_when_it_cannot_name_a_version(cli, repo):
    merge(repo, FAST)
    hidden = merge(repo, SLOW, "wrong")
    last = merge(repo, SLOW)
    report = bisect(cli, "lib/plain", status=3)
    assert (report["verdict"], found(report)) == ("inconclusive", [("range", last)])
    assert [each["commit"] for each in report["findings"][0]["skipped"]] == [hidden]
    assert "cannot be narrowed" in cli("bisect", "lib/plain", *WIDE).expect(3)
    assert "Fewer than two" in cli("bisect", "lib/plain", "--bad", hidden, *WIDE).expect(3)


def test_a_creep_names_no_version(cli, repo):
    for spin_us in 40, 50, 62, 78, 98:
        merge(repo, spin_us)
    report = cli("bisect", "lib", *WIDE, "--threshold", "90%", "--json").json(3)
    assert [each["kind"] for each in report["findings"]] in (["creep"], ["inconclusive"])


def test_without_a_log_it_takes_the_history_in_the_order_of_commits(cli, repo, daemon):
    commits = []
    for spin_us in FAST, FAST, SLOW:
        repo.save(spin_us)
        commits.append(repo.commit())
    for commit in reversed(commits):
        repo.git("checkout", "-q", "-B", "main", commit)
        cli("run", "lib.c", *QUICK).expect()
    cli("run", repo.save(SLOWER), *QUICK).expect()
    repo.commit()
    cli("run", repo.save(SLOWER), *QUICK, "--tag", "dirty=false", env=pulls(daemon)).expect()
    report = bisect(cli, "lib/plain")
    assert (found(report), report["versions"]) == ([("step", commits[2])], 3)


def pulls(daemon):
    return {"KGAUGE_TOKEN": proposer(daemon).token}


def test_without_a_history_it_takes_the_uploads_but_no_proposal(cli, repo, daemon):
    cli("plugin", "upload", repo.save(FAST)).expect()
    cli("plugin", "upload", repo.save(SLOW)).expect()
    slow = daemon.get("/plugins?name=lib").json["plugins"][0]["id"]
    cli("plugin", "upload", repo.save(SLOWER), env=pulls(daemon)).expect()
    report = bisect(cli, "lib/plain")
    assert [each["bad"]["plugin"] for each in report["findings"]] == [slow]
    assert (report["versions"], report["source"]) == (2, "its plugin's uploads")


def test_bad_usage_is_refused_with_its_cause(cli, repo):
    merge(repo, FAST)
    merge(repo, FAST)
    causes = {
        (): "name one kernel",
        ("lib/plain@main",): "with no version",
        ("lib/plane",): "lib/plain",
        ("lib", "size=3"): "size",
        ("lib", "--threshold", "200%"): "threshold",
        ("lib", "--baseline", "nightly"): "nightly",
        ("lib", "--branch", "topic"): "the branch topic",
        ("lib", "--good=--all"): "neither a plugin's id nor a commit",
    }
    for arguments, cause in causes.items():
        assert cause in cli("bisect", *arguments).refusal()
