"""The manual's lists of codes, and its limits, are those of the source.

A list is read from the first column of a table, so the words around it can change freely.
"""

import re

import pytest

from support import ROOT

SOURCE = ROOT / "src"


def source(pattern):
    return "\n".join(path.read_text() for path in sorted(SOURCE.glob(pattern)))


def page(name):
    return (ROOT / "docs" / name).read_text()


def section(name, title):
    """The text under a second-level heading, with its subsections."""
    found = re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", page(name), re.MULTILINE | re.DOTALL)
    assert found, f'docs/{name} has no section "{title}"'
    return found[1]


def tables(text):
    """Each table's rows, without its head, as lists of cells."""
    return [
        [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
        for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE)
    ]


def codes_in(rows):
    return {code for row in rows for code in re.findall(r"`(\w+)`", row[0])}


def listed_in(text):
    return codes_in(row for table in tables(text) for row in table)


def assert_same(listed, real):
    assert real, "the source has none of these, so this test no longer knows where to look"
    assert not real - listed, f"the page lacks {sorted(real - listed)}"
    assert not listed - real, f"the source no longer has {sorted(listed - real)}"


def test_every_warning_is_listed():
    calls = re.findall(r"(?<!void )\bresult_warn\(\s*[^,]+,\s*([^,]+),", source("**/*.c"))
    codes = {code for call in calls for code in re.findall(r'"(\w+)"', call)}
    relayed = [call for call in calls if '"' not in call]
    assert len(relayed) == 1, f"only Python's warnings may have no literal code: {relayed}"
    from_python = set(re.findall(r'\bwarnings\["(\w+)"\] =', source("python/**/*.py")))
    assert codes and from_python
    assert_same(listed_in(section("measuring.md", "Warnings")), codes | from_python)


def test_every_cause_of_a_failed_check_is_listed():
    causes = set(re.findall(r"\bX\((\w+)\)", source("worker/check/finding.h"))) - {"none"}
    table = max(tables(page("checking.md")), key=lambda rows: len(codes_in(rows) & causes))
    assert_same(codes_in(table), causes)


def remarks(kind):
    """The codes that the diagnosis can give to a remark of this kind."""
    text = source("analysis/diagnosis*.c")
    calls = re.findall(r"(?<!void )\bremark\([^,]+,([^,]+),([^,]+),", text)
    assert all("REMARK_" in kinds and '"' in codes for kinds, codes in calls)
    return {
        code for kinds, codes in calls if kind in kinds for code in re.findall(r'"(\w+)"', codes)
    }


@pytest.mark.parametrize(("title", "kind"), [("Faults", "FAULT"), ("Limits", "LIMIT")])
def test_every_fault_and_limit_of_the_diagnosis_is_listed(title, kind):
    assert_same(listed_in(section("diagnosis.md", title)), remarks(kind))


def test_every_other_remark_of_the_diagnosis_is_explained():
    notes = remarks("NOTE") - remarks("FAULT")
    assert notes
    for code in notes:
        assert re.search(rf"`{code}`|^#.*\b{code}\b", page("diagnosis.md"), re.MULTILINE), code


def test_every_status_of_a_result_is_listed():
    (names,) = re.findall(r"result_status_names\[\] = \{(.*?)\}", source("model/result.c"), re.S)
    listed = listed_in(section("troubleshooting.md", "A result is not ok"))
    assert_same(listed, set(re.findall(r'"(\w+)"', names)))


UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "%": 0.01, "days": 86400}
UNITS |= {"bytes": 1, "s": 1, "": 1}


def field_max(name):
    """A pattern for the `.max` in the codec of a struct's field."""
    return re.compile(rf"FIELD\(struct \w+, {name}, .*\.max = (\w+)")


def read_limit(filename):
    """A pattern for the most bytes that `file_read` takes of a file."""
    return re.compile(rf'file_read\(.*"{re.escape(filename)}", ([^,]+),')


def element(index):
    """A pattern for an element of an array's initialiser."""
    return re.compile(rf"\[{index}\] = ([^,}}]+)")


# Each row of the tables of limits, with a file and the limit's C expression in its constants.
# A limit that has no constant is given by a pattern, whose group is the expression.
LIMITS = {
    "a body": ("http/exchange.c", "DEFAULT_BODY_LIMIT"),
    "an import's body": ("http/routes.c", re.compile(r"post_import, \.body_limit = ([^}]+)")),
    "a data set in a form": ("dataset/dataset.h", "DATASET_LIMIT_BYTES"),
    "a data set of raw elements, sent by `PUT`": ("dataset/dataset.h", "STREAMED_LIMIT_BYTES"),
    "the request line and headers": None,  # libmicrohttpd's default
    "query parameters": ("http/exchange.c", "QUERY_LIMIT"),
    "parts of a form": ("http/exchange.c", "PART_LIMIT"),
    "the depth of JSON": ("base/json.h", "JSON_DEPTH_LIMIT"),
    "values in a request's JSON": ("base/json.h", "JSON_ITEM_LIMIT"),
    "`wait`": ("http/routes.h", "WAIT_LIMIT_S"),
    "runs in a page": ("http/runs.c", "PAGE_LIMIT"),
    "changes in a page of a baseline's log": ("http/baselines.c", "CHANGES_LIMIT"),
    "entries of one series in a reply": ("http/history.c", "POINTS_LIMIT"),
    "kernels named in a run": ("model/request.c", re.compile(r" names_codec = .*\.max = (\w+)")),
    "a run's results": ("model/sweep.h", "POINT_LIMIT"),
    "a sweep's combinations, including the excluded ones": (
        "plan/points.c",
        "SWEPT_COMBINATION_LIMIT",
    ),
    "a tuned variant's combinations": ("search/space.h", "SEARCH_COMBINATION_LIMIT"),
    "a tune's evaluations": ("model/tuning.h", "EVALUATION_LIMIT"),
    "a tune's searches, one for each variant at each size": ("model/tuning.h", "SEARCH_LIMIT"),
    "results of a profile with lines": ("model/profile.h", "LINE_PROFILE_POINT_LIMIT"),
    "samples for each clock of a result": ("model/samples.h", "SAMPLE_LIMIT"),
    "a reply of samples": ("http/runs.c", "SAMPLES_LIMIT_MIB << 20"),
    "the reason for accepting a gate": ("http/acceptances.c", field_max("reason")),
    "plugins promoted in one request": (
        "model/request.c",
        re.compile(r'promotion_fields\[\] = \{\s*\{"plugin",.*\n.*\.max = (\w+)'),
    ),
    "plugins set in a baseline in one request": (
        "http/baselines.c",
        re.compile(r"LISTED\(&codec_string\), .*\.max = (\w+)"),
    ),
    "a commit's subject": ("model/request.c", field_max("subject")),
    "a commit's URL": ("model/request.c", field_max("url")),
    "a run's tags": ("model/request.c", re.compile(r"tags_codec = .*\), \.max = (\w+)")),
    "a tag's name": ("model/request.c", re.compile(r"strlen\(tag->name\) <= (\w+)")),
    "a tag's value": ("model/request.c", re.compile(r"tags_codec = .*STRING, \.max = (\w+)")),
    "tokens": ("http/keyring.c", "TOKEN_LIMIT"),
    "queued runs": ("queue/queue.h", "QUEUE_LIMIT"),
    "free disk kept in reserve": ("store/health.c", "RESERVE_BYTES"),
    "a plugin's file": ("model/job.h", "PLUGIN_LIMIT_BYTES"),
    "a source with its headers, modules and further sources": (
        "source/bundle.h",
        "BUNDLE_LIMIT_BYTES",
    ),
    "the depth of a source's includes": ("source/bundle.h", "BUNDLE_DEPTH_LIMIT"),
    "a Python plugin's local modules": ("source/python_modules.c", "MODULE_LIMIT"),
    "the different names that a Python plugin imports": ("source/python_modules.c", "NAME_LIMIT"),
    "a manifest": ("model/manifest.h", "MANIFEST_LIMIT_BYTES"),
    "an expression's length": ("model/expr.h", "EXPR_LENGTH_LIMIT"),
    "an expression's depth": ("model/expr.h", "EXPR_DEPTH_LIMIT"),
    "a problem's parameters": ("model/params.c", re.compile(r"params_codec = .*\.max = (\w+)")),
    "a variant's parameters": ("model/params.c", re.compile(r"params_codec = .*\.max = (\w+)")),
    "a problem's buffers": ("model/manifest.h", "BUFFER_LIMIT"),
    "a manifest's problems": ("model/manifest.c", field_max("problems")),
    "a manifest's variants": ("model/manifest.c", field_max("variants")),
    "a buffer's dimensions": ("model/manifest.c", field_max("shape")),
    "a variant's steps": ("model/manifest.c", field_max("steps")),
    "a variant's `defines`": ("model/manifest.c", field_max("defines")),
    "the `constraints` of a problem or a variant": (
        "model/manifest.c",
        re.compile(r"constraints_codec = .*\.max = (\w+)"),
    ),
    "a step's arguments": ("model/manifest.h", "ARGUMENT_LIMIT"),
    "further `sources`": ("model/manifest.c", field_max("sources")),
    "`compile_options`": ("model/manifest.c", field_max("compile_options")),
    "`link_options`": ("model/manifest.c", field_max("link_options")),
    "a buffer": ("worker/program/buffer.c", "BUFFER_LIMIT_BYTES"),
    "a point's share of the host memory available to the machine or control group": (
        "worker/program/memory_limit.c",
        "usable_share",
    ),
    "a message from a worker": ("model/message.h", "MESSAGE_LIMIT_BYTES"),
    "a library built from source": ("builder/host_library.c", read_limit("plugin.so")),
    "nvcc's PTX or cubin": ("builder/nvcc_kernels.c", read_limit("kernels.cubin")),
    "a C file with its headers expanded": ("builder/host_library.c", read_limit("plain.i")),
    "all that one build makes": ("model/build.h", "BUILD_LIMIT_BYTES"),
    "a result's `log`": ("queue/supervise/process.h", "OUTPUT_TAIL_BYTES"),
    "a result's `compile_log`": ("builder/build.c", "LOG_LIMIT_BYTES"),
    "an attachment": ("store/attachments.c", "ATTACHMENT_LIMIT_BYTES"),
    "a run's listings of machine code": ("store/attachments.c", "RUN_CODE_LIMIT_MIB << 20"),
    "a GPU function's instructions": ("cuda/sass.c", "INSTRUCTION_LIMIT"),
    "the difference between two versions of a file": ("report/plugin_diff.c", "DIFF_LIMIT_BYTES"),
    "the file of a webhook's URL or secret": ("alerts/receiver.c", "FILE_LIMIT_BYTES"),
    "undelivered alerts": ("alerts/webhook.c", "DELIVERY_LIMIT"),
    "an undelivered alert's age": ("alerts/webhook.c", "AGE_LIMIT_MS / 1000"),
    "entries of a series that a bisection searches": (
        "cli/bisect_versions.c",
        re.compile(r"/history\?points=(\d+)"),
    ),
    "a commit's subject, as the command sends it": ("client/git.c", "SUBJECT_LIMIT_BYTES"),
    "the size of the kept builds": ("store/builds.h", "KEPT_BUILDS_BYTES"),
    "the number of kept builds": ("store/builds.h", "KEPT_BUILDS_COUNT"),
    # connection_limits.c keeps a tenth of the server's connections free.
    "connections": ("http/server.c", "CONNECTION_LIMIT * 9 / 10"),
    "a connection's silence": ("http/exchange.h", "IDLE_LIMIT_S"),
    "clients waiting for a run": ("http/call.c", "WATCHER_LIMIT"),
    "further waiting clients that submitted their run": (
        "http/call.c",
        "WAITER_LIMIT - WATCHER_LIMIT",
    ),
    "`read` requests at once": ("http/connection_limits.c", element("SCOPE_READ")),
    "`run` requests at once": ("http/connection_limits.c", element("SCOPE_RUN")),
    "`propose` requests at once": ("http/connection_limits.c", element("SCOPE_PROPOSE")),
    "`admin` requests at once": ("http/connection_limits.c", element("SCOPE_ADMIN")),
    "reads of the database at once": ("store/transaction.c", "READER_LIMIT"),
    "uploads under way, in all": ("http/connection_limits.c", element("true")),
    "other transfers under way, in all": ("http/connection_limits.c", element("false")),
    "a small body or reply": ("http/connection_limits.c", "UNCOUNTED_BYTES"),
    "a new transfer's grace period": ("http/connection_limits.c", "GRACE_S"),
    "memory saved around one launch, by default": (
        "cli/record.c",
        re.compile(r"int64_t most_bytes = ([^;]+)"),
    ),
    "the same, with `--max-memory`": ("cli/record.c", "RECORDED_LIMIT_BYTES"),
    "recorded launches of one function": ("cli/record.c", "RECORDED_LAUNCH_LIMIT"),
    "separate allocations that one launch reaches": ("record/replayer/arena.c", "PIECE_LIMIT"),
    "the time of one replay": ("record/replayer/trial.c", "REPLAY_LIMIT_S"),
}


def evaluate(expression, text):
    """The value of a C expression, whose constants are defined in `text` or else in a header."""

    def constant(name):
        definition = rf"(?:#define {name[0]} |\b{name[0]} = )([^,;}}\n]+)"
        found = re.search(definition, text) or re.search(definition, source("**/*.h"))
        assert found, f"the source has no constant {name[0]}"
        return str(evaluate(found[1], text))

    plain = re.sub(r"INT64_C|\(size_t\)|/\*.*", "", expression)
    arithmetic = re.sub(r"\b[A-Za-z_]\w*", constant, plain)
    assert re.fullmatch(r"[\d.\s()<*/+-]+", arithmetic), expression
    return eval(arithmetic)


def limit_in_source(file, expression):
    text = (SOURCE / file).read_text()
    if isinstance(expression, re.Pattern):
        found = expression.findall(text)
        assert len(found) == 1, f"{expression.pattern} must match once in src/{file}"
        (expression,) = found
    return evaluate(expression, text)


def documented_limits():
    texts = page("limits.md"), section("recording.md", "Limits")
    rows = [row for text in texts for table in tables(text) for row in table]
    return [(re.sub(r"\[(.*)\]\(.*\)", r"\1", row[0]), row[1]) for row in rows]


def quantity(words):
    found = re.fullmatch(r"(?:about )?([\d,]+) ?(\S*)", words)
    assert found and found[2] in UNITS, f'"{words}" must be one number with its unit'
    return int(found[1].replace(",", "")) * UNITS[found[2]]


def test_each_limit_has_one_row_and_a_known_constant():
    assert sorted(what for what, _ in documented_limits()) == sorted(LIMITS)


@pytest.mark.parametrize("what", [what for what in LIMITS if LIMITS[what]])
def test_a_documented_limit_is_the_sources(what):
    documented = quantity(dict(documented_limits())[what])
    assert documented == pytest.approx(limit_in_source(*LIMITS[what]), rel=1e-15)


def test_the_limit_on_headers_is_the_http_librarys_default():
    assert "MHD_OPTION_CONNECTION_MEMORY_LIMIT" not in source("http/*.c")
    assert quantity(dict(documented_limits())["the request line and headers"]) == 32 << 10
