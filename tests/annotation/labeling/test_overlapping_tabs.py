"""The labeling page in a real browser, where things overlap: two tabs, a lost connection, a change in the study."""

import pytest
from playwright.sync_api import expect

from annotation.models import Assignment, Panel, Score
from annotation.panel.members import remove_labeler
from tests.cast import label, membership
from tests.labeling_page import LABELING_PAGE, marks, press

PHONE = {"viewport": {"width": 375, "height": 600}, "has_touch": True}


@pytest.fixture
def page(study, labelers, page_of):
    page = page_of(labelers[0])
    page.goto(LABELING_PAGE)
    return page


def new_tab(page, address=LABELING_PAGE):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def comment(page, words):
    press(page, "c")
    page.fill("#comment", words)
    press(page, ["Escape"])


def values():
    return list(Score.objects.order_by("pk").values_list("value", flat=True))


def test_the_older_tab_says_that_it_is_behind_and_offers_both_ways(page):
    newer = new_tab(page)
    press(newer, "55")
    expect(newer.locator("#saving")).to_have_text("Saved")
    press(page, "1")
    expect(page.locator("#saving")).to_have_text("Not saved")
    page.click("text=Go on with the newer work")
    expect(page.locator("#picker .mark")).to_have_text([*"55····"])

    press(newer, [*"5555", "Enter"])
    expect(newer.locator("#saving")).to_have_text("Submitted")
    comment(page, "Zu spät")
    press(page, [*"1111", "Enter"])
    expect(page.locator("#behind")).to_contain_text("submitted in another tab")
    expect(page.locator("#workspace")).not_to_have_attribute("aria-busy", "true")
    assert values() == [5] * 6
    page.click("text=Use this tab's entries instead")
    expect(page.locator("#saving")).to_contain_text("once you press Save")
    press(page, ["Enter"])
    expect(page.locator("#saving")).to_have_text("Revision saved")
    assert (values(), Assignment.objects.get(state="submitted").comment) == ([5, 5, 1, 1, 1, 1], "Zu spät")


def test_a_tabs_own_entries_win_over_those_that_a_closed_tab_left_unsent(page):
    newer = new_tab(page)
    press(newer, "55")
    expect(newer.locator("#saving")).to_have_text("Saved")
    newer.route("**/draft/", lambda route: route.abort())
    press(newer, "5")
    expect(newer.locator("#saving")).to_have_text("Not saved")
    newer.close()
    comment(page, "Zu spät")
    press(page, "1")
    page.click("text=Use this tab's entries instead")
    expect(page.locator("#saving")).to_have_text("Saved")
    draft = Assignment.objects.get().draft
    assert ([row["score"] for row in draft["scores"]], draft["comment"]) == ([1], "Zu spät")
    assert marks(page) == [*"1·····"]


def test_a_flag_and_a_skip_made_offline_outlive_the_tab(page):
    skipped = Assignment.objects.get()
    page.context.set_offline(True)
    press(page, "!")
    page.keyboard.type("Référence fausse\n")
    expect(page.locator("#alarm")).to_contain_text("Not saved")
    press(page, "4")
    assert marks(page)[0] == "4"
    comment(page, "Needs a chemist")
    press(page, ["k", "Enter"])
    page.wait_for_function("() => Object.values(localStorage).join().includes('skip')")
    page.close()
    page.context.set_offline(False)
    later = new_tab(page)
    expect(later.locator("#saving")).to_have_text("Skipped")
    later.wait_for_function("() => !Object.keys(localStorage).join().includes('draft')")
    skipped.refresh_from_db()
    assert (skipped.state, skipped.flag, skipped.comment) == ("skipped", "Référence fausse", "Needs a chemist")


def test_a_double_click_gives_one_score(page):
    page.dblclick("#option-4")
    assert marks(page) == [*"4·····"]


def test_space_scrolls_the_guidelines(page):
    Panel.objects.update(guidelines="A rule.\n\n" * 200)
    page.reload()
    press(page, ["g", " "])
    expect(page.locator("#guidelines-dialog")).to_be_visible()
    expect(page.locator("#guidelines-dialog")).not_to_have_js_property("scrollTop", 0)
    press(page, ["Enter"])
    expect(page.locator("#guidelines-dialog")).to_be_hidden()


def test_a_changed_revision_says_that_it_does_not_count_yet(study, labelers, page_of):
    [done] = label(study, labelers[0])
    page = page_of(labelers[0])
    page.goto(f"{LABELING_PAGE}?revise={done.pk}")
    press(page, "1")
    expect(page.locator("#saving")).to_have_text("Changes count once you press Save")
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    expect(page.locator("#saving")).to_have_text("Changes count once you press Save")
    press(page, "4")
    expect(page.locator("#saving")).to_have_text("")
    page.click("#tally")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert (warnings, page.locator("tbody .badge").count()) == (["beforeunload"], 0)


def test_on_a_phone_not_saved_is_in_view(study, labelers, page_of):
    page = page_of(labelers[0], **PHONE)
    page.goto(LABELING_PAGE)
    page.context.set_offline(True)
    press(page, "54n321")
    page.tap("#submit")
    expect(page.locator("#alarm")).to_be_in_viewport(ratio=1)


def test_a_removed_labeler_who_submits_is_told(study, labelers, page):
    expect(page.locator("#tally")).to_have_text("0 of 4")
    remove_labeler(membership(study, labelers[0]))
    press(page, [*"333333", "Enter"])
    expect(page.locator("#idle-title")).to_contain_text("no longer on this study's panel")
    expect(page.locator("#news")).to_contain_text("kept aside")
    assert [row["score"] for row in Assignment.objects.get().draft["scores"]] == [3] * 6


def test_work_appears_when_a_closed_study_reopens(study, labelers, page_of):
    Panel.objects.update(state="closed")
    page = page_of(labelers[0])
    page.clock.install()
    page.goto(LABELING_PAGE)
    expect(page.locator("#idle-title")).to_have_text("This study has closed")
    Panel.objects.update(state="open")
    page.clock.fast_forward(10_000)
    expect(page.locator("#workspace")).to_be_visible()


def test_work_appears_when_a_pause_ends_between_two_requests(page):
    def resume(route):
        Panel.objects.update(state="open")
        route.continue_()

    expect(page.locator("#tally")).to_have_text("0 of 4")
    Panel.objects.update(state="paused")
    page.route("**/progress/", resume, times=1)
    page.reload()
    expect(page.locator("#workspace")).to_be_visible()


def test_a_save_that_gets_through_during_a_reload_is_on_the_next_page(study, labelers, page_of):
    page = page_of(labelers[0])
    page.goto(LABELING_PAGE)
    drawn_before = page.request.get(LABELING_PAGE)
    saves = []
    page.route("**/draft/", lambda route: saves.append(route), times=1)
    with page.expect_request("**/draft/"):
        press(page, "5")
    page.evaluate("dispatchEvent(new Event('beforeunload'))")
    saves[0].continue_()
    expect(page.locator("#saving")).to_have_text("Saved")
    page.route(f"**{LABELING_PAGE}", lambda route: route.fulfill(response=drawn_before))
    page.reload()
    expect(page.locator("#picker .mark").first).to_have_text("5")
    expect(page.locator("#saving")).to_have_text("Saved")
