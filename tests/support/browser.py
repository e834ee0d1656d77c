"""Headless Chromium, and the results recorded on an H100 that tests/browser/record.py made."""

import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .compile import MissingToolError
from .paths import ROOT

RECORDING = ROOT / "tests" / "browser" / "h100.tar.xz"
# The headless shell comes first, since it opens a tab in half the time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 60_000
DESKTOP = {"viewport": {"width": 1360, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium() -> Iterator[Any]:
    """A Playwright browser: KGAUGE_BROWSER, or else the system's."""
    program = os.environ.get("KGAUGE_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        raise MissingToolError("needs Chromium; install it, or name it in KGAUGE_BROWSER")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise MissingToolError("needs Playwright; run scripts/setup test") from None
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        yield it


def expect(subject: Any) -> Any:
    """Playwright's assertions, which wait until they hold."""
    from playwright.sync_api import expect as assertions

    assertions.set_options(timeout=PATIENCE_MS)
    return assertions(subject)


class Tab:
    """A page of the dashboard at `url`. It notes errors, and requests that leave that address."""

    def __init__(self, browser: Any, url: str, **options: Any) -> None:
        self.url = url
        self.complaints: list[str] = []
        self.allowed: list[str] = []
        self.context = browser.new_context(**DESKTOP | options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.main = self.page.locator("main")
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error.stack)))
        self.page.on("request", self._note_request)

    def _note_message(self, message: Any) -> None:
        provoked = any(re.search(pattern, message.text) for pattern in self.allowed)
        if message.type == "error" and not provoked:
            self.complaints.append(f"{message.text} ({message.location['url']})")

    def _note_request(self, request: Any) -> None:
        if not request.url.startswith((self.url, "blob:")):
            self.complaints.append(f"a request for {request.url}")

    def allow(self, *failures: int | str) -> None:
        """Chromium logs each failed request. These statuses or network errors are provoked."""
        self.allowed += [f"^Failed to load resource: .*{failure}" for failure in failures]

    def replay_devices(self, data: Path) -> None:
        """A daemon lists only its own machine's devices, so the recorded answers stand in."""
        for name in ("devices", "telemetry"):
            recorded = data / f"{name}.json"
            self.page.route(self.url + name, lambda route, _, at=recorded: route.fulfill(path=at))

    def go(self, address: str = "") -> None:
        """Follows a link to that view, and waits until it is drawn."""
        if self.page.url.startswith(self.url):
            self.main.evaluate("main => main.removeAttribute('aria-busy')")
        if self.page.url == f"{self.url}#/{address}":
            self.page.reload()
        else:
            self.page.goto(f"{self.url}#/{address}")
        self.main.and_(self.page.locator("[aria-busy=false]")).wait_for()

    def sign_in(self, token: str) -> None:
        self.page.goto(f"{self.url}#token={token}")
        self.button("Sign out").wait_for()

    def button(self, name: str) -> Any:
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name: str) -> Any:
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, name: str) -> Any:
        return self.page.locator(f'[name="{name}"]')

    def card(self, title: str) -> Any:
        start = re.escape(title).replace("/", r"\/")  # Playwright does not escape a slash
        heading = self.page.get_by_role("heading", name=re.compile(f"^{start}"))
        return self.main.locator(".card").filter(has=heading)

    def plotted(self, label: str) -> Any:
        """The points of each of a chart's data sets, by its label or else its index."""
        return self.page.get_by_role("img", name=label).evaluate(
            "canvas => Object.fromEntries(Chart.getChart(canvas).data.datasets"
            ".map((set, at) => [set.label || at, set.data]))"
        )

    def click_point(self, label: str, index: int) -> None:
        canvas = self.page.get_by_role("img", name=label)
        place = canvas.evaluate(
            "(canvas, at) => Chart.getChart(canvas).getDatasetMeta(0).data[at].getCenterPoint()",
            index,
        )
        canvas.click(position=place)

    def copied(self) -> str:
        self.page.get_by_text("Copied the command.").wait_for()
        self.context.grant_permissions(["clipboard-read"])
        return str(self.page.evaluate("navigator.clipboard.readText()"))

    def close(self) -> None:
        self.page.unroute_all(behavior="ignoreErrors")
        self.context.close()


def unpack_recording(data: Path) -> Path:
    """Makes it a data folder. devices.json and telemetry.json are that machine's answers."""
    with tarfile.open(RECORDING) as archive:
        for member in archive:
            contents = archive.extractfile(member)
            assert contents
            (data / member.name).parent.mkdir(parents=True, exist_ok=True)
            (data / member.name).write_bytes(contents.read())
    return data
