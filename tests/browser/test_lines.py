"""A profile's lines: the diagnosis that cites them, source beside SASS, and line against line."""

import re

import pytest

from support.browser import PHONE, expect

from .line_profiles import LOAD, MARKUP, add_profile, upload

SCATTERED = "i * 33 % n"


@pytest.fixture(scope="module")
def slow(lab):
    return add_profile(lab, upload(lab, SCATTERED), 80)


def pane(tab, name):
    return tab.main.get_by_role("group", name=name, exact=True)


def chosen(tab, name):
    return pane(tab, name).locator(".chosen .text")


def test_the_diagnosis_leads_to_the_line_and_its_instructions(admin_tab, slow):
    tab = admin_tab
    tab.go(f"runs/{slow}")
    remarks = tab.card("Diagnosis").locator(".callout")
    expect(remarks.locator("strong")).to_have_text(
        [
            re.compile(r"access\s*could save up to 61.0\sµs"),
            "A partial last wave",
            "The hottest line",
        ]
    )
    expect(tab.card("Hottest lines").locator("tbody tr").first).to_contain_text(
        f"gather.cu:{LOAD}float value = x[{SCATTERED}];80.0%"
    )
    remarks.first.get_by_role("link", name=f"gather.cu:{LOAD}").click()
    expect(chosen(tab, "Source")).to_have_text(f"    float value = x[{SCATTERED}];")
    expect(chosen(tab, "SASS")).to_contain_text(["IMAD.WIDE", "LDG.E"])
    expect(pane(tab, "SASS").locator("[aria-current] .caused-5")).to_have_text("80.0%")
    expect(pane(tab, "Source").locator(".chosen .caused-5")).to_have_text("80.0%")
    expect(tab.main.locator(".accounts")).to_contain_text("global load 80.0%")


def test_an_instruction_finds_its_line_in_any_file_and_the_address_keeps_it(admin_tab, slow):
    tab = admin_tab
    tab.go(f"runs/{slow}/results/0/lines")
    tab.button("Instruction at 0x30").press("Enter")
    for _ in range(2):
        expect(chosen(tab, "Source")).to_have_text("    return value * value;")
        expect(tab.main.locator(".accounts")).to_contain_text("for global or local memory 80.0%")
        tab.page.reload()
    pane(tab, "SASS").get_by_text("EXIT").click()
    expect(tab.main).to_contain_text("does not hold the text of /opt/cuda/include/cub/util.cuh")
    tab.button("gather.cu").click()
    pane(tab, "Source").get_by_text("y[i]").click()
    expect(chosen(tab, "SASS")).to_contain_text(["STG.E"])


def test_source_is_coloured_and_stays_text(admin_tab, lab, slow):
    if b"tokenize" not in lab.get("/web/prism.js").body:
        pytest.skip("needs a build with Prism; run scripts/setup")
    admin_tab.go(f"runs/{slow}/results/0/lines")
    source = pane(admin_tab, "Source")
    expect(source.locator(".comment").nth(1)).to_contain_text(MARKUP)
    expect(source.locator(".keyword")).to_contain_text(["include", "__global__", "blockIdx"])
    expect(admin_tab.main.locator("img, #injected")).to_have_count(0)


def test_a_build_without_prism_shows_source_plain(admin_tab, slow):
    admin_tab.page.route(
        "**/web/prism.js", lambda route, _: route.fulfill(body="", content_type="text/javascript")
    )
    admin_tab.go(f"runs/{slow}/results/0/lines")
    expect(chosen(admin_tab, "Source")).to_contain_text(SCATTERED)
    expect(pane(admin_tab, "Source").locator(".keyword")).to_have_count(0)


def test_without_line_information_there_is_sass_alone(admin_tab, lab):
    run = add_profile(lab, upload(lab, SCATTERED), 80, has_lines=False)
    admin_tab.go(f"runs/{run}")
    admin_tab.card("Hottest lines").get_by_role("link", name="STG.E at 0x40 in gather").click()
    expect(chosen(admin_tab, "SASS")).to_contain_text(["STG.E"])
    expect(admin_tab.main).to_contain_text("no line information")


@pytest.mark.parametrize("scope", [None, "run"])
def test_below_admin_there_are_numbers_and_a_reason(lab, new_tab, slow, scope):
    tab = new_tab(lab.url + "/")
    if scope:
        tab.sign_in(lab.post("/tokens", {"name": "ci", "scope": scope}).expect(201)["token"])
    for address in (
        f"runs/{slow}",
        f"compare/profiles?a={slow}&b={slow}",
        f"runs/{slow}/results/0/lines",
    ):
        tab.go(address)
        expect(tab.main).to_contain_text(f"gather.cu:{LOAD}")
        expect(tab.main).to_contain_text("only to an admin token")
        expect(tab.main).not_to_contain_text(SCATTERED)
    tab.button("Sign in as admin").click()
    tab.field("token").fill(lab.token)
    tab.page.keyboard.press("Enter")
    expect(chosen(tab, "Source")).to_contain_text(SCATTERED)


def test_lines_stand_without_their_plugin_and_a_result_may_have_none(admin_tab, lab, example):
    admin_tab.allow(404)
    admin_tab.go(f"runs/{add_profile(lab, 'f' * 64, 80)}/results/0/lines")
    expect(admin_tab.main).to_contain_text("does not hold the plugin")
    expect(chosen(admin_tab, "SASS")).to_contain_text(["LDG.E"])
    admin_tab.go(f"runs/{example('profile')['id']}/results/0/lines")
    expect(admin_tab.main).to_contain_text("This result has no lines")


def test_ten_thousand_lines_are_drawn_only_where_they_are_seen(admin_tab, lab):
    tab = admin_tab
    run = add_profile(lab, upload(lab, SCATTERED, 10_000), 80, padding=10_000)
    tab.go(f"runs/{run}/results/0/lines")
    expect(chosen(tab, "Source")).to_be_in_viewport()
    expect(pane(tab, "SASS").locator("[aria-current] .margin")).to_be_in_viewport()
    expect(pane(tab, "Source")).to_contain_text("int f7000(")  # so the browser can search it
    pane(tab, "Source").evaluate("pane => pane.scrollTop = pane.scrollHeight / 2")
    tab.button("Line 5010").click()
    expect(chosen(tab, "SASS")).to_contain_text([f"{at:#x}," for at in (10_010, 10_011)])
    expect(chosen(tab, "SASS").first).to_be_in_viewport()
    assert tab.main.locator(".code-row").count() < 1500


def test_two_profiles_are_set_line_against_line(admin_tab, lab, slow):
    fast = add_profile(lab, upload(lab, "i", 2), 20, padding=2)
    admin_tab.go(f"compare/profiles?a={fast}&b={slow}")
    rows = admin_tab.card("Line against line").locator("tbody tr")
    expect(rows.first).to_contain_text(re.compile(r"float value = x\[i \* 33.*\+(75|80).0\sµs"))
    expect(admin_tab.card("What changed")).to_contain_text("x[i * 33")
    moved = rows.filter(has_text="y[i] = square")
    expect(moved.get_by_role("link")).to_have_text(
        [f"gather.cu:{LOAD + 3}", f"gather.cu:{LOAD + 1}"]
    )
    moved.get_by_role("link").first.click()
    expect(chosen(admin_tab, "Source")).to_contain_text("y[i] = square")


def test_the_form_asks_for_lines(tab):
    tab.go("new?kind=profile")
    tab.field("lines").select_option("true")
    tab.page.reload()
    expect(tab.card("Request")).to_contain_text(re.compile(r'"lines": ?true'))


def test_code_fits_a_phone(lab, new_tab, slow):
    tab = new_tab(lab.url + "/", **PHONE)
    tab.sign_in(lab.token)
    before, after = upload(lab, "i"), upload(lab, SCATTERED)
    for view in (
        *(f"runs/{slow}", f"runs/{slow}/results/0/lines", f"compare/profiles?a={slow}&b={slow}"),
        *(f"plugins/{after}", f"plugins/{after}/diff?from={before}"),
    ):
        tab.go(view)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 375, view
        nonsense = r"NaN|undefined|Infinity|\[object|could not be"
        assert not re.search(nonsense, tab.main.text_content()), view
