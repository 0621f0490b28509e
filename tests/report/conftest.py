import os
import shutil

import pytest

from surestep.report.html import TracedRun, write_run_report

QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
)


class Page:
    """A report, open in the browser."""

    def __init__(self, driver, path):
        self.driver, self.path = driver, path
        driver.get(path.as_uri())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.driver.execute_script(script, selector)

    def text(self, selector="body"):
        return self.driver.find_element("css selector", selector).text

    def click(self, selector, saying=""):
        self.all(selector)[[saying in text for text in self.texts(selector)].index(True)].click()

    def step(self, name):
        """Clicks the step, and gives what the panel then says."""
        self.click(f'[data-step="{name}"]')
        return self.text(".panel")

    def arrows(self, state):
        ids = (line.get_dom_attribute("data-edge") for line in self.all(f".line.{state}"))
        return {id.partition("#")[2] for id in ids if id}

    def complaints(self):
        """Script errors and breaches of the page's policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    chromedriver = shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("needs chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("--headless", "--disable-gpu", "--window-size=1400,1000", *QUIET.split()):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page logs an error."""
    pages = []

    def visit(path):
        pages.append(Page(browser, path))
        return pages[-1]

    yield visit
    assert [complaint for page in pages for complaint in page.complaints()] == []


@pytest.fixture
def run_page(visit, tmp_path):
    """Opens the report of a `Play`."""

    def run_page(played, title="run"):
        write_run_report(tmp_path / "run.html", TracedRun(title, played.workflow.program, played.events))
        return visit(tmp_path / "run.html")

    return run_page
