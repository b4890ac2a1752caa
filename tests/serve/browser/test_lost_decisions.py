"""Situations in which a page could lose a decision, or record one that nobody made."""

import signal
import sys

import httpx
import pytest
from playwright.sync_api import expect

HATE = "ዳርቬዎች ጠላት ናቸው"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def get_decisions(reviewer, name="decisions.csv"):
    return reviewer.download_table(name)[["text", "label", "reviewer"]].to_numpy().tolist()


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGSTOP")
def test_four_taps_on_a_paused_server_are_one_decision(
    start_server, open_page, create_reviewer, posts, encode_csv, tmp_path
):
    with start_server("--db", tmp_path / "db", "--no-browser") as server:
        headers = {"Authorization": f"Bearer {server.token}"}
        lead = create_reviewer(httpx.Client(base_url=server.url, headers=headers, timeout=120), "Lead")
        lead.upload_file(encode_csv(text=posts[:12]))
        page = open_page(url=server.url, token=server.token, **PHONE)
        page.open_queue("worst")
        first, second, *_ = page.get_listed_texts()
        position = get_center(page.locator(".choice.normal"))
        server.send_signal(signal.SIGSTOP)
        for _ in range(4):
            page.page.touchscreen.tap(*position)
            page.page.wait_for_timeout(100)
        expect(page.locator("#save-status")).to_have_text("Saving…")
        server.send_signal(signal.SIGCONT)
        expect(page.current_text).to_have_text(second)
        page.wait_until_idle()
        assert get_decisions(lead, "history.csv") == [[first, "normal", "Abebe"]]


def test_keys_repeated_during_a_slow_save_decide_no_other_post(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(text=posts[:5]))
    page, delayed_routes = open_page(), []
    first, second, *_ = page.get_listed_texts()
    page.page.route("**/review/decisions", lambda route: delayed_routes.append(route))
    page.page.clock.install()
    page.page.clock.pause_at("2100-01-01")
    for key in "333":
        page.page.keyboard.press(key)
    expect(page.locator("#save-status")).to_have_text("Saving…")
    (route,) = delayed_routes
    route.continue_()
    expect(page.current_text).to_have_text(second)
    page.page.keyboard.press("3")  # the reviewer has not yet noticed the next card
    page.page.clock.run_for(2000)
    page.wait_until_idle()
    assert (len(delayed_routes), get_decisions(lead, "history.csv")) == (1, [[first, "normal", "Abebe"]])


def test_a_save_times_out_and_its_retry_is_stored_once(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(text=posts[:5]))
    page = open_page()
    first, second, *_ = page.get_listed_texts()
    page.page.evaluate(
        "() => { window.original = AbortSignal.timeout; "
        "AbortSignal.timeout = () => original.call(AbortSignal, 500) }"
    )
    with page.page.expect_request("**/review/decisions"):
        page.page.route("**/review/decisions", lambda route: route.fetch(), times=1)  # the response is lost
        page.page.keyboard.press("1")
    expect(page.locator("#error")).to_contain_text("Not saved")
    expect(page.current_text).to_have_text(first)
    page.page.evaluate("() => { AbortSignal.timeout = original }")
    page.page.get_by_role("button", name="Retry").click()
    expect(page.current_text).to_have_text(second)
    assert get_decisions(lead, "history.csv") == [[first, "hate", "Abebe"]]


def test_two_browsers_get_different_posts_and_lose_no_decision(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(text=posts[:30]))
    abebe, sara = open_page("Abebe"), open_page("Sara")
    abebe_texts, sara_texts = abebe.get_listed_texts(), sara.get_listed_texts()
    assert (len(abebe_texts), len(sara_texts), set(abebe_texts) & set(sara_texts)) == (9, 9, set())

    # Sara skips a post, Abebe corrects it, and Sara comes back to it.
    with sara.page.expect_response("**/review/leases"):
        sara.press_keys("j")
    abebe.page.get_by_label("Text").fill(sara_texts[0])
    expect(abebe.current_text).to_have_text(sara_texts[0])
    abebe.locator(".choice.offensive").click()
    abebe.wait_until_idle()
    sara.press_keys("k")
    expect(sara.locator(".current")).to_contain_text("Another reviewer")
    sara.press_keys("Enter")
    expect(sara.locator("#notice")).to_contain_text("Abebe chose offensive")
    expect(sara.locator("[data-queue=disagreements] .count")).to_have_text("1")
    assert get_decisions(lead) == [[sara_texts[0], "offensive", "Abebe"], [sara_texts[0], "normal", "Sara"]]
    sara.press_keys("u", "u")
    assert get_decisions(lead) == [[sara_texts[0], "offensive", "Abebe"]]


def test_keys_act_on_what_has_the_focus(lead, open_page, posts, encode_csv):
    for name, texts in [("a.csv", posts[:5]), ("b.csv", posts[5:10])]:
        lead.upload_file(encode_csv(text=texts), name)
    page = open_page()
    texts = page.get_listed_texts()
    page.press_keys("Numpad2")  # Playwright's keypad has NumLock off, so this is the Down arrow
    expect(page.current_text).to_have_text(texts[1])
    assert get_decisions(lead) == []
    page.locator(".current").dispatch_event("keydown", {"code": "Numpad2", "key": "2", "bubbles": True})
    expect(page.current_text).to_have_text(texts[2])
    page.wait_until_idle()

    downloads = []
    page.page.on("download", lambda download: downloads.append(download))
    page.download_file("Export decisions")
    page.press_keys("Enter")
    assert (len(downloads), get_decisions(lead)) == (
        1,
        [[texts[1], "offensive", "Abebe"], [texts[2], "normal", "Abebe"]],
    )

    page.locator("#uploads").focus()
    page.press_keys("ArrowDown", "ArrowDown", "1")
    expect(page.locator("#uploads option:checked")).to_have_text("a.csv")
    expect(page.locator("#uploads")).to_be_focused()
    assert set(page.get_listed_texts()) == set(posts[:5]) - set(texts[1:3])

    page.open_queue("uncertain")
    page.press_keys("u")
    expect(page.current_text).to_have_text(texts[2])
    expect(page.locator("[data-queue=worst]")).to_have_attribute("aria-pressed", "true")
    assert get_decisions(lead) == [[texts[1], "offensive", "Abebe"]]


def test_remove_deletes_the_listed_upload_and_keeps_its_decisions_visible(lead, open_page, posts, encode_csv):
    for name, texts in [("a.csv", posts[:2]), ("b.csv", posts[2:4])]:
        lead.upload_file(encode_csv(text=texts), name)
    page = open_page()
    page.locator("#uploads").select_option(label="a.csv")
    page.wait_until_idle()
    decided_text = page.get_listed_texts()[0]
    page.press_keys("1")
    page.page.context.set_offline(True)
    page.locator("#uploads").select_option(label="b.csv")
    expect(page.locator("#error")).to_be_visible()
    expect(page.locator("#uploads option:checked")).to_have_text("a.csv")
    page.page.context.set_offline(False)

    questions = []
    page.page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    for remaining_names in (["b.csv"], []):
        page.page.get_by_role("button", name="Remove this upload").click()
        expect(page.locator("#uploads option")).to_have_text(["All uploads", *remaining_names])
        page.wait_until_idle()
    assert "a.csv" in questions[0]
    expect(page.current_text).to_have_text(decided_text)
    page.page.get_by_role("button", name="Clear", exact=True).click()
    page.wait_until_idle()
    assert get_decisions(lead) == []


def test_skipped_posts_and_new_copies_are_not_forgotten(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(chat="News", id=[1, 2], text=[HATE, posts[0]]))
    page = open_page()
    page.press_keys("Enter", "j")
    expect(page.locator("#queue-end")).to_contain_text("Skipped posts that are still open: 1")
    page.page.get_by_role("button", name="Review the skipped posts").click()
    expect(page.current_text).to_have_text(posts[0])
    page.press_keys("Enter")
    expect(page.locator("#queue-end")).to_have_text("Nothing is left in this queue.")

    page.upload_files(
        {"week2.csv": encode_csv(chat="Chat", id=[7], url=["https://example.org/7"], text=[HATE])}
    )
    expect(page.locator("[data-queue=copies]")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".related li")).to_have_text(["newChatid 7Open the original", "Newsid 1"])


def test_on_a_phone_a_long_post_is_whole_and_an_error_moves_no_button(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(text=[" ".join([*posts[:30], HATE]), " ".join([*posts[:25], HATE])]))
    page = open_page(**PHONE)
    page.locator(".choice.hate").tap()
    expect(page.locator("#undo")).to_be_visible()
    page.wait_until_idle()
    expect(page.locator(".current .row")).to_be_in_viewport()
    assert page.current_text.evaluate(
        "text => text.scrollHeight === text.clientHeight && text.clientHeight > 640"
    )

    button = page.locator(".choice.normal")
    button.evaluate("button => button.scrollIntoView({block: 'end'})")
    position = get_center(button)
    page.page.context.set_offline(True)
    page.page.touchscreen.tap(*position)
    expect(page.locator("#error")).to_be_in_viewport()
    assert get_center(button) == position
    assert page.page.evaluate(
        "([x, y]) => document.elementFromPoint(x, y).matches('.choice.normal')", list(position)
    )


def test_a_finished_model_job_keeps_the_card_on_screen(lead, open_page, posts, encode_csv):
    lead.upload_file(encode_csv(text=posts[:5]))
    page, delayed_routes = open_page(), []
    second = page.get_listed_texts()[1]
    page.press_keys("ArrowDown")
    page.page.route("**/review/model", lambda route: delayed_routes.append(route))
    page.locator("[data-view=overview]").click()
    page.locator("#reset-model").click()
    page.locator("[data-view=review]").click()
    delayed_routes[0].continue_()
    expect(page.locator("#reset-model")).to_be_enabled()
    assert page.current_text.text_content() == second
