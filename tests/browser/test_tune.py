"""A tune's page and its form, and the points that a sweep leaves out."""

import copy
import re

from support import doubling
from support.browser import PHONE, expect
from support.doubling import ACT, QUICK

MARKUP = "<img src=x onerror=alert(1)>"


def variant(name="tuned", spin="3000 - 900 * a", act=0, **more):
    """A point's time is a wait that `a` chooses; `b` does nothing."""
    steps = [{"call": "twice", "args": ["x", "y", {"i32": "n"}, {"i32": act}, {"i32": spin}]}]
    return doubling.variant(name) | {"params": {"a": 0, "b": 0}, "steps": steps} | more


def tune(daemon, **params):
    return daemon.run(kind="tune", kernel="twice", params=params, **QUICK)


def rows(card):
    return card.locator("tbody tr")


def test_the_form_starts_a_tune_and_its_page_shows_what_was_found(daemon, new_tab):
    spin = "a == 3 ? 300 : 16000 - 2000 * a"  # so that `a` matters more than a preemption does
    doubling.install(daemon, variant(spin=spin, act=f"a == 1 ? {ACT['wrong']} : 0"))
    tab = new_tab(daemon.url + "/")
    tab.go("new?problem=twice&iterations=5&warmup=0&cache=hot&precision=50")
    tab.button("Tune").click()
    for name, text in {"p.a": "0..3:1", "p.b": "0,1", "evaluations": "8", "search_s": "90"}.items():
        tab.field(name).fill(text)
    tab.button("Start the run").click()
    leaders = rows(tab.card("Leaders"))
    expect(leaders.first).to_contain_text("a 3")
    run = daemon.wait(1)
    assert (run["request"]["evaluations"], run["request"]["search_s"]) == (8, 90)

    best = tab.card("Best twice/tuned")
    expect(best.locator(".setting")).to_contain_text("a=3")
    shown = re.findall(r"([\d.]+)×", best.locator(".tile").first.inner_text())
    for text, name in zip(shown, ("speedup", "ci_low", "ci_high"), strict=True):
        assert abs(float(text) / run["best"][name] - 1) < 0.001
    [size] = run["tuning"]["sizes"]
    expect(leaders.locator(".rank")).to_have_text(
        ["=1" if each.get("tied") else str(at) for at, each in enumerate(size["leaders"], 1)]
    )
    expect(leaders.filter(has_text="defaults")).to_contain_text("a 0 · b 0")
    expect(tab.card("What mattered").locator(".gauge").first).to_contain_text(re.compile(r"^a\d+%"))

    search = tab.plotted("Best time against evaluations")
    times = [r["timings"]["wall"]["estimate_ns"] for r in run["results"] if r["status"] == "ok"]
    steps = [point["y"] for point in search["best so far"]]
    assert steps == sorted(steps, reverse=True) and (steps[0], steps[-1]) == (times[0], min(times))
    assert (len(search["tried"]), len(search["failed"])) == (6, 2)
    against = tab.plotted("Time against a")
    for name, values in {"fastest": [0, 2, 3], "failed": [1]}.items():
        assert [point["tried"]["result"]["params"]["a"] for point in against[name]] == values

    tab.button("2 wrong result").click()
    expect(rows(tab.card("Points tried"))).to_contain_text(["a 1", "a 1"])
    rows(tab.card("Points tried")).first.get_by_role("link").click()
    expect(tab.main.locator(".callout").first).to_contain_text("Wrong result")
    tab.button("More").click()
    tab.link("Change and run").click()
    expect(tab.field("evaluations")).to_have_value("8")
    expect(tab.field("p.a")).to_have_value("0, 1, 2, 3")
    tab.go("?kind=tune")
    expect(rows(tab.card("Runs"))).to_contain_text([re.compile(r"tunebest [\d.]+× · a\s3")])


def test_the_best_so_far_is_live_and_outlasts_a_cancel(daemon, new_tab):
    doubling.install(daemon, variant(act=f"a == 0 ? 0 : {ACT['hang']}"))
    first = daemon.submit(kernel="twice/tuned", params={"a": 1})["id"]
    run = daemon.submit(kind="tune", kernel="twice", params={"a": [0, 1]}, **QUICK)["id"]
    tab = new_tab(daemon.url + "/")
    tab.go(f"runs/{run}")
    expect(tab.main).to_contain_text("in the queue")
    daemon.post(f"/runs/{first}/cancel")
    expect(tab.card("Best so far")).to_contain_text(re.compile("a=0.*after the search"))
    tab.button("Cancel").click()
    expect(tab.card("Best so far")).to_contain_text(re.compile("a=0.*The search ended before"))
    tab.go()
    expect(rows(tab.card("Runs")).first).to_contain_text("best so far")


def test_each_size_and_variant_can_be_chosen(daemon, new_tab):
    doubling.install(daemon, variant(spin="a == n ? 100 : 3000"), variant("other", 4000))
    tune(daemon, a=[1, 2], n=[1, 2])
    tab = new_tab(daemon.url + "/", **PHONE)
    tab.go("runs/1")
    expect(tab.card("Best for all sizes")).to_contain_text("geometric mean")
    expect(rows(tab.card("Each size’s best"))).to_contain_text(["tuned · a 1", "tuned · a 2"])
    tab.button("n\u00a01").click()
    tab.button("other").click()
    tab.page.reload()
    expect(rows(tab.card("Leaders")).first).to_contain_text("tuned · a 1")
    drawn = [point["tried"]["result"] for point in tab.plotted("Time against a")["tried"]]
    assert {(each["kernel"], each["params"]["n"]) for each in drawn} == {("twice/other", 1)}
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_tune_in_which_nothing_passed_lists_its_failures(daemon, new_tab):
    doubling.install(daemon, variant(act=ACT["wrong"]))
    tune(daemon, a=[0, 1])
    tab = new_tab(daemon.url + "/")
    tab.go("runs/1")
    expect(tab.card("No best setting")).to_contain_text("2 wrong result")
    expect(rows(tab.card("Points tried"))).to_have_count(2)


def test_thousands_of_points_are_thinned_and_paged_and_their_text_stays_text(daemon, new_tab):
    doubling.install(daemon, variant())
    run = tune(daemon, a=[2, 3])
    model, run["results"] = run["results"][0], []
    for at in range(4000):
        result = copy.deepcopy(model)
        result["variant_params"] = {"a": at % 8, "b": at // 8}
        result["params"] |= result["variant_params"]
        result["timings"]["wall"]["estimate_ns"] = 1000 + (at * 7919 + 13) % 4000
        run["results"].append(result | ({"status": "error", "message": MARKUP} if at % 4 else {}))
    tab = new_tab(daemon.url + "/")
    tab.page.route(daemon.url + "/runs/1", lambda route, _: route.fulfill(json=run))
    tab.go("runs/1")
    drawn = tab.page.get_by_role("img", name="Time against a").evaluate(
        "canvas => Chart.getChart(canvas).data.datasets[0].data.map((point) => point.y)"
    )
    assert len(drawn) < 250 and min(drawn) == 1001
    tab.button("failed (3,000)").click()
    tab.button("Last").click()
    points = tab.card("Points tried")
    expect(points).to_contain_text("2,991 to 3,000 of 3,000")
    expect(rows(points).last).to_contain_text(MARKUP)
    expect(tab.main.locator("img")).to_have_count(0)
    assert tab.main.locator("*").count() < 600


def test_many_skipped_points_are_one_line_and_excluded_ones_are_counted(daemon, new_tab):
    doubling.install(daemon, variant(spin=0, constraints=["a == b", "a < 2"]))
    for a, b in (2, 5), (1, 10), (100, 100):
        params = {"a": list(range(a)), "b": list(range(b))}
        daemon.run(kernel="twice/tuned", params=params, **QUICK)
    tab = new_tab(daemon.url + "/")
    tab.go("runs/1")
    expect(rows(tab.card("Ranking"))).to_have_count(2 + 8)
    tab.go("runs/2")
    expect(rows(tab.card("Ranking"))).to_have_count(1)
    skipped = tab.card("9 points were skipped")
    expect(rows(skipped)).to_have_count(0)
    skipped.locator("summary").click()
    expect(rows(skipped)).to_contain_text(["a == b"] * 9)
    tab.go("runs/3")
    expect(tab.main).to_contain_text("Constraints exclude 9,998 points")
    tab.go()
    expect(rows(tab.card("Runs")).first).to_contain_text("2 ok, 9,998 excluded")
