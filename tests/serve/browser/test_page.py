"""The page's features."""

import io
import json
import re

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from amharic_hate.data import load_corpus
from amharic_hate.serve.app import PAGE_DIRECTORY

HATE, THREAT, ENGLISH = "ዳርቬዎች ጠላት ናቸው", "ዳርቬዎችን ግደሉ", "Good morning to all of you"
CAMPAIGN = "ዳርቬዎች የዚህች ሀገር ጠላት ናቸው ከከተማችን በሙሉ ለቀው እንዲወጡ ሁላችንም በአንድነት እንነሳ"
MARKUP = '😀 <img src="icon.svg" onload="document.title=1"><b>ሰላም</b> ጠላት ነው ወንድሜ &amp;'


def test_reviewing_by_keyboard_ends_in_a_corpus(open_page, posts, encode_csv):
    page = open_page()
    dates = [f"2024-01-{1 + index % 9:02}" for index in range(20)]
    page.upload_files(
        {
            "a.csv": encode_csv(chat="News", date=dates, text=posts[:20]),
            "b.csv": encode_csv(text=[THREAT, ENGLISH]),
        }
    )
    expect(page.current_text).to_have_text(THREAT)
    expect(page.locator("#uploads option")).to_have_text(["All uploads", "b.csv", "News"])
    expect(page.locator(".chart > div")).to_have_count(9)
    page.press_keys("t", "Enter")
    page.open_queue("worst")
    texts = page.get_listed_texts()
    page.press_keys("Enter", "2", "ArrowDown", "1", "u", "3")
    expect(page.current_text).to_have_text(texts[4])
    expect(page.locator("#decided-count")).to_have_text("4 of 22 distinct posts decided")
    corpus = load_corpus(page.download_file("Export decisions")).posts.fillna(-1)
    assert corpus[["text", "label", "threat"]].to_numpy().tolist() == [
        [THREAT, "hate", 1],
        [texts[0], "normal", 0],
        [texts[1], "offensive", -1],
        [texts[3], "normal", 0],
    ]

    page.open_queue("unjudged")
    expect(page.locator(".current")).to_contain_text("not Amharic")
    page.press_keys("Enter")  # there is no label to confirm
    expect(page.current_text).to_have_text(ENGLISH)
    page.press_keys("1")
    expect(page.locator("[data-queue=decided] .count")).to_have_text("5")


def test_a_sheet_and_a_column_are_asked_for(open_page):
    with pd.ExcelWriter(stream := io.BytesIO(), engine="xlsxwriter") as workbook:
        pd.DataFrame({"first": [THREAT], "second": [THREAT]}).to_excel(
            workbook, sheet_name="January", index=False
        )
        pd.DataFrame({"first": [THREAT], "second": [HATE]}).to_excel(
            workbook, sheet_name="February", index=False
        )
    page = open_page()
    page.upload_files({"empty.csv": b"text\n", "two.xlsx": stream.getvalue()})
    for label, choice in [("The sheet with the posts", "February"), ("The column with the posts", "second")]:
        page.page.get_by_label(label).select_option(choice)
        page.page.get_by_role("button", name="Read the file").click()
    expect(page.current_text).to_have_text(HATE)
    expect(page.locator("#error")).to_contain_text("empty.csv")


def test_sign_in_explains_every_wrong_token_and_a_reload_keeps_the_state(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(chat=["News", "Chat", "Chat"], text=[*posts[:2], HATE]))
    page = open_page(None, token=None)
    expect(page.locator("input:visible, textarea:visible")).to_have_count(2)
    page.page.keyboard.type("Abebe")
    for token in ("a-wrong-token-for-the-tests", "የይለፍ ቁልፍ", "  "):
        page.locator("#sign-in-error").evaluate("message => message.textContent = ''")
        page.page.get_by_label("token").fill(token)
        page.page.keyboard.press("Enter")
        expect(page.locator("#sign-in-error")).to_contain_text("not this server’s token")
    page.page.get_by_label("token").fill(lead.client.headers["Authorization"].removeprefix("Bearer "))
    page.page.keyboard.press("Enter")
    expect(page.locator("#reviewer")).to_have_text("Abebe")

    page.open_queue("uncertain")
    page.page.get_by_label("Channel").select_option("Chat")
    page.page.get_by_label("Text").fill("ጠላት")
    expect(page.locator("#next-posts li")).to_have_count(0)
    page.page.get_by_role("button", name="Try a post").click()
    page.page.keyboard.insert_text("ሰላም ነው")
    page.page.reload()
    expect(page.locator("#typed")).to_have_value("ሰላም ነው")
    page.page.get_by_role("button", name="Review", exact=True).click()
    expect(page.locator("[data-queue=uncertain]")).to_have_attribute("aria-pressed", "true")
    expect(page.page.get_by_label("Channel")).to_have_value("Chat")
    expect(page.page.get_by_label("Text")).to_have_value("ጠላት")
    assert page.get_listed_texts() == [HATE]


def test_users_text_stays_text_and_fits_a_phone(lead, open_page, classifier, encode_csv):
    fields = {"chat": "<i>" + "long" * 30, "author": "<i>x</i>", "url": "javascript:alert(1)"}
    lead.upload_file(encode_csv(**fields, text=[MARKUP, "ሰላም ነው " + "ሀለሐመ" * 200]))
    page = open_page("<i>" + "name" * 15, viewport={"width": 320, "height": 640})
    assert page.get_listed_texts()[0] == MARKUP
    for _ in range(2):
        expect(page.locator("main img, body i, .text b, main a")).to_have_count(0)
        assert page.page.evaluate("document.documentElement.scrollWidth") <= 320
        page.press_keys("j")

    page.page.get_by_role("button", name="Try a post").click()
    page.page.keyboard.insert_text(MARKUP)
    (prediction,) = classifier.classify([MARKUP], explain=True)
    expect(page.locator("#prediction .text")).to_have_text(MARKUP)
    expected_words = [word.text for word in sorted(prediction.words, key=lambda word: word.start)]
    assert "ጠላት" in expected_words
    assert page.locator("#prediction mark").all_text_contents() == expected_words


def test_blurring_and_near_duplicates(lead, open_page, encode_csv):
    lead.upload_file(encode_csv(text=[CAMPAIGN, f"{CAMPAIGN} 🔥", f"{CAMPAIGN}!!", HATE]))
    page = open_page()
    page.page.get_by_label("Blur posts").check()
    for text in page.locator("#queue .text").all():
        expect(text).to_have_css("filter", "blur(8px)")
    page.press_keys("1")  # a blurred post is shown, not decided
    expect(page.current_text).to_have_css("filter", "none")
    assert lead.list_cards("decided") == []

    expect(page.locator(".related li")).to_have_count(2)
    page.press_keys("d", "1")
    expect(page.current_text).to_have_text(HATE)
    expect(page.current_text).to_have_css("filter", "blur(8px)")
    assert len(lead.list_cards("decided")) == 3


def test_the_sample_hides_the_guess_and_feeds_the_report(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(chat="News", date="2024-01-05", text=[HATE, *posts[:3]]))
    page = open_page()
    page.open_queue("sample")
    page.page.get_by_role("button", name="Draw a random sample").click()
    expect(page.locator("#next-posts li")).to_have_count(3)
    page.wait_until_idle()
    expect(page.locator("#queue :is(.chip, .scores, mark, select):visible")).to_have_count(0)
    page.press_keys("Enter", *("1" if text == HATE else "3" for text in page.get_listed_texts()))
    expect(page.locator("#queue-end")).to_have_text("Nothing is left in this queue.")

    page.page.get_by_role("button", name="Overview").click()
    expect(page.page.frame_locator("#report-frame").locator("body")).to_contain_text("25")
    expect(page.locator("#team")).to_contain_text("Abebe4")
    assert json.loads(page.download_file("Download JSON").read_bytes())["prevalence"][
        "estimate"
    ] == pytest.approx(0.25)
    page.page.get_by_role("button", name="Rescore with the original model").click()
    expect(page.locator("#adaptation")).to_have_text("Undecided posts rescored: 0")
    page.page.get_by_role("button", name="Adapt the model").click()
    expect(page.locator("#adaptation")).to_contain_text("5")  # the minimum number of labels


@pytest.mark.parametrize(
    "options",
    [{}, {"color_scheme": "dark", "locale": "am-ET", "viewport": {"width": 360, "height": 640}}],
    ids=["desktop", "phone"],
)
def test_every_view_passes_axe(lead, open_page, posts, encode_csv, options):
    def check_page():
        results = Axe().run(page.page, options={"iframes": False})
        assert results.violations_count == 0, results.generate_report()

    texts = [CAMPAIGN, CAMPAIGN, f"{CAMPAIGN} 🔥", "አንተ ደደብ ነህ", *posts[:2]]
    lead.upload_file(
        encode_csv(chat="News", id=range(6), date="2024-01-05", url="https://example.org", text=texts)
    )
    page = open_page(None, **options)
    expect(page.locator("#sign-in")).to_be_visible()
    check_page()
    page.page.keyboard.type("Abebe\n")
    expect(page.locator(".current")).to_be_focused()
    page.press_keys("1")
    expect(page.locator("#totals .total").first).to_be_visible()
    check_page()
    page.locator("[data-view=overview]").click()
    expect(page.locator("#report-frame")).to_be_visible()
    check_page()
    page.locator("[data-view=try]").click()
    page.page.keyboard.insert_text(THREAT)
    expect(page.locator("#prediction .scores")).to_be_visible()
    check_page()


def test_the_interface_is_translated(lead, open_page, encode_csv):
    source = (PAGE_DIRECTORY / "amharic.js").read_text(encoding="utf-8")
    translations = dict(re.findall(r'"([^"]+)":\s+"([^"]+)",', source))
    scripts = "".join(path.read_text(encoding="utf-8") for path in PAGE_DIRECTORY.glob("*.js"))
    assert set(re.findall(r'getText\(\s*"([^"]+)"', scripts)) - set(translations) == set()
    for english, amharic in translations.items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", amharic))

    lead.upload_file(encode_csv(chat="ዜና", text=[THREAT]))
    page = open_page("አበበ")
    page.locator("#language").click()
    expect(page.locator("html")).to_have_attribute("lang", "am")
    expect(page.locator("#totals h2").first).to_have_text(translations["By label"])
    latin_words = set(re.findall("[A-Za-z]{2,}", page.locator("body").text_content()))
    assert latin_words == {"English", "Enter", "JSON", "token"}
