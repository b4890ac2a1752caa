"""The review page in Chromium."""

import shutil

import httpx
import pytest

playwright = pytest.importorskip("playwright.sync_api")
playwright.expect.set_options(timeout=60_000)  # a busy machine is no fault of the page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")  # Playwright occupies this thread's event loop until it stops
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def server_url(open_app, serve_in_thread):
    with serve_in_thread(open_app(review_token=TOKEN)) as url:
        yield url


@pytest.fixture
def lead(server_url, create_reviewer):
    """A reviewer without a browser, who prepares and inspects the server's state."""
    with httpx.Client(
        base_url=server_url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60
    ) as client:
        yield create_reviewer(client, "Lead")


class ReviewPage:
    """A Playwright page, with the steps that most tests take."""

    def __init__(self, page):
        self.page, self.locator = page, page.locator
        self.current_text = page.locator(".current .post .text")

    def sign_in(self, name):
        self.page.get_by_label("Your name").fill(name)
        self.page.keyboard.press("Enter")
        playwright.expect(self.locator("#welcome:visible, #work:visible")).to_have_count(1)

    def wait_until_idle(self):
        playwright.expect(self.locator("#queue")).to_have_attribute("aria-busy", "false")

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait_until_idle()

    def open_queue(self, name):
        self.locator(f"[data-queue={name}]").click()
        self.wait_until_idle()

    def get_listed_texts(self):
        """Return the current post and those below it."""
        return self.locator(".current .post .text, #next-posts .text").all_text_contents()

    def upload_files(self, contents_by_name):
        files = [
            {"name": name, "mimeType": "", "buffer": content} for name, content in contents_by_name.items()
        ]
        self.page.set_input_files("#file", files)

    def download_file(self, button_name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=button_name).click()
        return download.value.path()


@pytest.fixture
def open_page(browser, server_url):
    """A function that opens the page in a new browser profile, and signs in unless `name` is None."""
    contexts, faults = [], []

    def open_page(name="Abebe", *, url=server_url, token=TOKEN, **context_options):
        contexts.append(browser.new_context(**context_options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(f"{url}/#token={token}" if token else url)
        review_page = ReviewPage(page)
        if name:
            review_page.sign_in(name)
        return review_page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
