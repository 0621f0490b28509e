"""One headless Chromium for the tests of the reports and the console. Import `visit` in a conftest.py."""

import atexit
import os
import shutil
from functools import cache
from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
PATIENCE = 180
"""In seconds. Only a failing test waits so long, however busy the machine is."""
WIDE, NARROW = (1400, 900), (390, 844)
_SETTLE = "const done = arguments[0]; setTimeout(() => requestAnimationFrame(() => setTimeout(done)))"
_FAULTS = """
const done = arguments[0];
axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => done(violations
  .filter(({impact}) => impact === "serious" || impact === "critical")
  .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))));
"""


class Page:
    """A file or a URL, open in the browser."""

    def __init__(self, driver, address, size=WIDE, dark=False):
        self.driver = driver
        self.look(size, dark)
        driver.get("about:blank")
        driver.get(address.as_uri() if isinstance(address, Path) else address)
        self.settle()

    def look(self, size=WIDE, dark=False):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.settle()

    def settle(self):
        """Lets the page draw what has just changed."""
        self.driver.execute_async_script(_SETTLE)

    def until(self, condition):
        """Waits for `condition()` to give something true, and gives that."""
        from selenium.common import StaleElementReferenceException
        from selenium.webdriver.support.wait import WebDriverWait

        wait = WebDriverWait(self.driver, PATIENCE, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.driver.execute_script(script, selector)

    def text(self, selector="body"):
        return self.driver.find_element("css selector", selector).text

    def click(self, selector, saying=""):
        self.all(selector)[[saying in text for text in self.texts(selector)].index(True)].click()
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def overflows(self):
        """Whether the page scrolls sideways."""
        return self.driver.execute_script(
            "const e = document.documentElement; return e.scrollWidth > e.clientWidth"
        )

    def faults(self):
        """What axe-core finds serious or critical."""
        if not AXE.exists():
            pytest.skip("needs axe-core: run `npm ci`")
        if not self.driver.execute_script("return 'axe' in window"):
            self.driver.execute_cdp_cmd("Runtime.evaluate", {"expression": AXE.read_text(encoding="utf-8")})
        return self.driver.execute_async_script(_FAULTS)

    def complaints(self):
        """Script errors, failed requests and breaches of the page's policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@cache
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    chromedriver = shutil.which("chromedriver")
    if not (program and chromedriver):
        pytest.skip("needs chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(options, webdriver.ChromeService(chromedriver))
    atexit.register(driver.quit)
    driver.set_script_timeout(PATIENCE)
    driver.command_executor.client_config.timeout = 2 * PATIENCE
    return driver


@pytest.fixture
def visit():
    """`visit(path_or_url, size=WIDE, dark=False)`. The test fails on a complaint that it has not taken."""
    driver = chromium()
    yield lambda address, **look: Page(driver, address, **look)
    complaints = [entry["message"] for entry in driver.get_log("browser")]
    driver.get("about:blank")
    driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    driver.get_log("browser")
    assert complaints == []
