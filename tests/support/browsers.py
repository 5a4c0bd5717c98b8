"""Driving a page in Chromium and Firefox. A browser that is not on the PATH is skipped."""

import shutil

import pytest

# Keeps what a page's script throws, from before the script runs.
WATCH = "<script>window.problems = []; onerror = (text) => { problems.push(text); };</script>"


def launch(name):
    webdriver = pytest.importorskip("selenium.webdriver")
    programs = {
        "chromium": (shutil.which("chromium") or shutil.which("chromium-browser"), "chromedriver"),
        "firefox": (shutil.which("firefox"), "geckodriver"),
    }
    program, driver = programs[name][0], shutil.which(programs[name][1])
    if not (program and driver):
        pytest.skip(f"needs {name} and {programs[name][1]} on the PATH")
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.binary_location, options.enable_bidi = program, True
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--hide-scrollbars"):
        options.add_argument(flag)
    options.binary_location = program
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Tab:
    """An open page, with its parts named by CSS selectors."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, address, width):
        self.driver.get("about:blank")
        self.resize(width, 700)
        self.driver.get(address)

    def resize(self, width, height):
        """A window cannot be as narrow as a phone, so only the page's part of it is set."""
        size = {"width": width, "height": height}
        if self.driver.name == "firefox":
            window = self.driver.current_window_handle
            self.driver.browsing_context.set_viewport(context=window, viewport=size)
        else:
            metrics = size | {"deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        """As they are shown, with any run of white space as one blank."""
        shown = "return arguments[0].map((each) => each.innerText ?? each.textContent)"
        return [" ".join(text.split()) for text in self.run(shown, self.all(selector))]

    def text(self, selector):
        return self.texts(selector)[0]

    def value(self, selector):
        return self.find(selector).get_property("value")

    def box(self, selector):
        """Its place in the window."""
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))

    def reveal(self, selector):
        element = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector):
        self.reveal(selector).click()

    def press(self, selector, *keys):
        """Keys by their names, such as "HOME" and "RIGHT"."""
        from selenium.webdriver import ActionChains, Keys

        self.run("arguments[0].focus()", self.reveal(selector))
        ActionChains(self.driver, 0).send_keys(*(getattr(Keys, key) for key in keys)).perform()

    def type(self, selector, text):
        """In place of what the input holds."""
        from selenium.webdriver import ActionChains, Keys

        self.run("arguments[0].focus(); arguments[0].select()", self.reveal(selector))
        ActionChains(self.driver, 0).send_keys(text or Keys.BACKSPACE).perform()

    def point(self, selector, across=0.5):
        """Move the pointer to this share of an element's width."""
        from selenium.webdriver import ActionChains

        element = self.reveal(selector)
        offset = round((across - 0.5) * self.box(selector)["width"])
        ActionChains(self.driver, 0).move_to_element_with_offset(element, offset, 0).perform()

    def slide(self, name, position):
        self.press(f"#controls [name={name}]", "HOME", *["RIGHT"] * position)
