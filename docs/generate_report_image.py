"""Write docs/images/report.png from a simulated feed of model-written posts about an invented group.

python docs/generate_report_image.py [DIR] also keeps the feed and the report in DIR. It needs Chromium.
"""

import random
import shutil
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from amharic_hate.data import read_table, write_table
from amharic_hate.data.post_labels import read_asset_table
from amharic_hate.monitoring import write_report

IMAGE_PATH = Path(__file__).parent / "images" / "report.png"
POST_COUNT = 12_000
WEEKLY_FACTORS = (0.7, 0.6, 0.7, 2.4)
HATE_SHARES = {
    "Town News": 0,
    "Market Prices": 0,
    "Student Chat": 0.03,
    "Politics Daily": 0.06,
    "Voice of Truth": 0.2,
}
CAMPAIGN = "ዞርቦች ከሀገራችን መውጣት አለባቸው ይህን መልእክት ለሁሉም አስተላልፉ"


def build_feed():
    """Return the posts with their true labels."""
    rng, sentences = random.Random(0), read_asset_table("background/sentences.tsv")
    sentences["text"] = sentences["text"].str.replace("{people}", "ዞርቦች").str.replace("{group}", "ዞርብ")
    sentences = sentences[~sentences["text"].str.contains("{", regex=False)]
    texts = sentences.groupby("kind")["text"].agg(list)
    posts = []
    for post_id in range(POST_COUNT):
        day, channel = rng.randrange(28), rng.choice(list(HATE_SHARES))
        is_hate = rng.random() < HATE_SHARES[channel] * WEEKLY_FACTORS[day // 7]
        kind = "chat" if not is_hate else "threat" if rng.random() < 0.02 else "plain-hate"
        text = " ".join([rng.choice(texts[kind]), *rng.sample(texts["chat"], 1 if is_hate else 2)])
        if is_hate and day > 24 and rng.random() < 0.3:
            text = f"{CAMPAIGN} {'🔥' * rng.randrange(3)}"
        posts.append(
            {
                "id": post_id,
                "date": date(2026, 3, 2) + timedelta(day),
                "chat": channel,
                "author": f"user {rng.randrange(900)}",
                "url": f"https://example.org/posts/{post_id}",
                "text": text.strip(),
                "label": "hate" if is_hate else "normal",
            }
        )
    return pd.DataFrame(posts)


def write_labeled_report(directory):
    feed, feed_path, out = build_feed(), directory / "feed.csv", directory / "report"
    write_table(feed.drop(columns="label"), feed_path, overwrite=True)
    write_report(feed_path, out, sample_size=600, overwrite=True)
    sample = read_table(out / "sample.xlsx").rows
    labels = dict(zip(feed["text"], feed["label"], strict=True))
    write_table(sample.assign(label=sample["text"].map(labels)), directory / "labeled.xlsx", overwrite=True)
    write_report(feed_path, out, decisions=directory / "labeled.xlsx")
    return out / "report.html"


def save_screenshot(page_path):
    """Capture the summary and the section on prevalence, in two columns."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 960})
        page.goto(page_path.resolve().as_uri())
        page.add_style_tag(
            content="body { max-width: none; margin: 0; padding: 2em } main { columns: 2; column-gap: 3rem }"
            "#threats .post:nth-of-type(n + 6), #prevalence ~ * { display: none }"
            "#prevalence { break-before: column } #prevalence h2 { margin-top: 0 }"
        )
        page.locator("body").screenshot(path=IMAGE_PATH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_name:
        save_screenshot(write_labeled_report(Path(sys.argv[1] if sys.argv[1:] else temporary_name)))
