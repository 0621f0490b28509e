import re

import pytest

from support.browser import NARROW, chromium, visit  # noqa: F401
from support.consoles import apps, project, talker  # noqa: F401

REFUSED = re.compile(r"Failed to load resource: the server responded with a status of (401|404|409|422)")
FIND = """
const [selector, words] = arguments;
return [...document.querySelectorAll(selector)]
  .find((one) => !one.disabled && one.textContent.includes(words));
"""


class Console:
    """A page, used by the words on it."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def sees(self, words, selector="body"):
        self.until(lambda: any(words in text for text in self.texts(selector)))

    def press(self, words, selector="button, a, label.option"):
        """It is found in one go, and again if the page redraws it before the click."""

        def pressed():
            if found := self.driver.execute_script(FIND, selector, words):
                found.click()
            return found

        self.until(pressed)
        self.settle()

    def field(self, path):
        return self.until(lambda: self.all(f'[data-path="{path}"]'))[-1]

    def type(self, path, text):
        self.field(path).send_keys(text)

    def labelled(self, words):
        self.sees(words, "label[for]")
        label = next(one for one in self.all("label[for]") if words in one.text)
        return self.driver.find_element("id", label.get_attribute("for"))

    def choose(self, words, option):
        from selenium.webdriver.support.select import Select

        self.sees(option, "option")
        Select(self.labelled(words)).select_by_visible_text(option)
        self.settle()

    def problem_at(self, path):
        described = self.field(path).get_attribute("aria-describedby").split()[-1]
        return self.driver.find_element("id", described).text

    def find_button(self, words):
        self.sees(words, "button")
        return next(one for one in self.all("button") if words in one.text)

    def agree(self, words):
        self.find_button(words).click()
        self.driver.switch_to.alert.accept()

    def is_sound(self):
        """Wide in the light, and on a phone in the dark."""
        assert self.faults() == []
        self.look(NARROW, dark=True)
        assert (self.faults(), self.overflows()) == ([], False)
        self.look()
        return True


@pytest.fixture
def console(apps, visit):  # noqa: F811
    """`console(client, "/inbox")`. It depends on `apps`, so that the page is closed before its server."""
    driver, origins = chromium(), set()

    def console(client, place="", prefix="/"):
        origins.add(origin := str(client.base_url).rstrip("/"))
        return Console(visit(f"{origin}{prefix}#{place}"))

    yield console
    driver.get("about:blank")
    for origin in origins:
        driver.execute_cdp_cmd("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
    assert [
        entry["message"] for entry in driver.get_log("browser") if not REFUSED.search(entry["message"])
    ] == []
