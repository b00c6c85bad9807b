import json
import re
import shutil

import pytest

from tests.processes import wait_until


@pytest.fixture(scope="package")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking":
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture
def open_page(browser, tmp_path):
    """Return a function that opens HTML, and returns a function from a CSS selector to the visible texts."""

    def open_page(html, width=1100):
        page = tmp_path / "page.html"
        page.write_text(html, "utf-8-sig")
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get_log("performance")
        browser.get(page.as_uri())
        script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
        return lambda selector: [text.strip() for text in browser.execute_script(script, selector)]

    return open_page


@pytest.fixture
def download_file(browser, tmp_path):
    """Return a function that clicks the link with a given file name, and returns the downloaded file."""
    directory = tmp_path / "downloads"
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(directory)}
    )

    def download_file(name):
        browser.find_element("css selector", f'a[download="{name}"]').click()
        wait_until(lambda: (directory / name).exists() and (directory / name).stat().st_size)
        return directory / name

    return download_file


@pytest.fixture
def check_page(browser, open_page):
    """Return a function that asserts that a page is offline, logs no error and fits a narrow screen."""

    def check_page(html):
        get_texts = open_page(html, width=340)
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = {request["request"]["url"] for request in requests}
        assert {url for url in urls if not url.startswith("data:")} == {browser.current_url}
        assert browser.get_log("browser") == []
        assert browser.execute_script(
            "const e = document.documentElement; return e.scrollWidth <= e.clientWidth"
        )
        assert not re.search(r"\b(nan|none|None|undefined)\b", get_texts("body")[0])
        return get_texts

    return check_page
