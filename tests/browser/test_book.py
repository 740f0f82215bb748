"""The whole book, with one lesson live, as a reader meets it on a phone."""

import re

import pypdfium2
import pytest
from playwright.sync_api import expect

from course_tools.book import live, site
from course_tools.cli import main
from tests.browser.book import CUT_OFF, PIXELS, served, visit
from tests.browser.lab import SECONDS_TO_START, browser_page, find_chromium
from tests.course.notebooks import ROOT

expect.set_options(timeout=30_000)

LESSON = "notebooks/02_gradient_descent"
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "book"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(live, "MEGABYTES", 60)
        only = [ROOT / f"{LESSON}.ipynb"]
        patch.setattr(site, "record_explorers", lambda _, out: live.record_explorers(only, out))
        assert main(["site", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def browser(book):
    if not find_chromium():
        pytest.skip("no Chromium on PATH: install it, or set CHROMIUM to a browser")
    with served(book) as address, browser_page() as page:
        yield page.context.browser, address


@pytest.fixture
def read(browser):
    """Opens a page on a phone. A script's error, or a request to another host, fails the test."""
    chromium, address = browser
    page, faults = chromium.new_page(viewport=PHONE, has_touch=True), []
    page.set_default_timeout(1000 * SECONDS_TO_START)
    page.on("pageerror", lambda error: faults.append(error))
    page.route(re.compile(f"^(?!{address})"), lambda to: (faults.append(to.request), to.abort()))

    def opened(name, formulas=True):
        if not formulas:  # Setting them takes most of a lesson's time.
            page.route("**/mathjax/**", lambda to: to.fulfill(content_type="text/javascript"))
        visit(page, f"{address}/{name}")
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture
def explorer(read):
    return first_explorer(read, formulas=False)


@pytest.fixture
def typeset_explorer(read):
    return first_explorer(read, formulas=True)


def first_explorer(read, formulas):
    found = read(f"{LESSON}.html#cell-id=rate-explorer", formulas).locator(".explorer").first
    expect(found.get_by_role("status")).to_contain_text("2/L = 0.2")
    return found


def test_every_notebook_is_a_page_and_a_download_and_no_solution_is(book):
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("exercises/*.ipynb")]:
        copy = book / path.relative_to(ROOT)
        assert copy.read_bytes() == path.read_bytes()
        page = copy.with_suffix(".html").read_text(encoding="utf-8")
        assert f'href="../{path.parent.name}/{path.name}" download' in page
        assert not re.search(r"Shift.{0,20}Enter|Run All|BEGIN|YOUR ANSWER|/solutions/", page), path
    assert (book / "docs" / "recipes.html").exists() and not (book / "solutions").exists()


def test_both_menus_open_on_a_phone(read):
    page = read(f"{LESSON}.html", formulas=False)
    for button, link in ((".primary-toggle", "Glossary"), (".secondary-toggle", "References")):
        page.locator(f"{button}:visible").tap()
        entry = page.locator("dialog[open]").get_by_role("link", name=link, exact=True)
        entry.scroll_into_view_if_needed()
        expect(entry).to_be_in_viewport()
        page.keyboard.press("Escape")


def test_the_drawer_closes_after_a_choice(read):
    page = read(f"{LESSON}.html", formulas=False)
    page.locator(".secondary-toggle:visible").tap()
    page.locator("dialog[open]").get_by_role("link", name="References", exact=True).tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator(".bd-article h2", has_text="References")).to_be_in_viewport()


def test_a_sheet_downloads_under_a_name_of_its_own(read):
    page = read("exercises/02_gradient_descent.html", formulas=False)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the notebook").tap()
    assert download.value.suggested_filename == "02_gradient_descent_exercises.ipynb"


@pytest.mark.parametrize("name", [LESSON, "notebooks/05_momentum_and_adam", "notebooks/rates"])
def test_no_formula_table_or_code_is_cut_off(read, name):
    page = read(f"{name}.html")
    assert page.locator("mjx-container").count() > 20
    assert page.evaluate(CUT_OFF) == []
    page.set_viewport_size(DESKTOP)
    assert page.evaluate(CUT_OFF) == []


def test_a_formula_that_is_too_wide_would_be_found(read):
    page = read("index.html")
    page.evaluate("""() => {
        document.querySelector(".bd-article section").insertAdjacentHTML(
            "beforeend", `<div class="math">\\\\[${"x + ".repeat(20)}x\\\\]</div>`);
        MathJax.typeset();
    }""")
    assert any(fault.startswith("cut formula") for fault in page.evaluate(CUT_OFF))


def test_a_slider_moves_by_key_mouse_and_touch(typeset_explorer):
    explorer = typeset_explorer
    page, canvas = explorer.page, explorer.locator("canvas")
    slider, message = explorer.get_by_label("learning rate α"), explorer.get_by_role("status")
    expect(slider).to_be_in_viewport()
    first = canvas.evaluate(PIXELS)
    for text in ("0.18", "0.2"):
        slider.press("ArrowRight")
        expect(slider).to_have_attribute("aria-valuetext", text)
    expect(message).to_contain_text("oscillates for ever")
    assert canvas.evaluate(PIXELS) != first

    box = slider.bounding_box()
    slider.hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 10, steps=5)
    page.mouse.up()
    expect(message).to_contain_text("Diverging")
    slider.tap(position={"x": 2, "y": box["height"] / 2})
    expect(slider).to_have_attribute("aria-valuetext", "0.005")
    expect(message).to_contain_text("After 20 steps")


def test_a_value_between_the_grids_stops_gives_way_and_says_so(explorer):
    rate, kappa = explorer.get_by_label("learning rate α"), explorer.get_by_label("condition")
    rate.press("Home")
    rate.press("ArrowRight")
    kappa.press("Home")  # the text does not name κ = 1
    expect(explorer).to_contain_text("Moved learning rate α to 0.005")
    expect(explorer.get_by_role("status")).to_contain_text("2/L = 2")
    rate.press("ArrowRight")  # past the stops that have no picture at this κ
    expect(rate).to_have_attribute("aria-valuetext", "0.019")


def test_where_the_text_sends_the_reader_there_are_many_stops_and_play_keeps_them(explorer):
    rate, stops = explorer.get_by_label("learning rate α"), []
    explorer.get_by_label("condition").press("End")
    rate.press("Home")
    while (stop := float(rate.get_attribute("aria-valuetext"))) < 2 / 100:
        stops.append(stop)
        rate.press("ArrowRight")
    assert len(stops) >= 5
    rate.press("Home")
    rate.press("ArrowRight")
    explorer.get_by_role("button", name="Play").tap()
    expect(explorer.get_by_role("status")).to_contain_text("After 40 steps")
    expect(rate).to_have_attribute("aria-valuetext", str(stops[1]))
    expect(explorer).not_to_contain_text("Moved")


def test_an_explorer_can_be_enlarged_and_its_controls_stay_in_reach(typeset_explorer):
    explorer = typeset_explorer
    canvas, slider = explorer.locator("canvas"), explorer.get_by_label("learning rate α")
    before = canvas.bounding_box()["width"]
    explorer.get_by_role("button", name="Enlarge").tap()
    assert canvas.bounding_box()["width"] > 1.8 * before
    assert explorer.evaluate("box => (box.scrollLeft = 1000, box.scrollLeft)") > 300
    box = slider.bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= PHONE["width"]
    assert explorer.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    explorer.get_by_role("button", name="Shrink").tap()
    assert canvas.bounding_box()["width"] == before


def test_a_page_prints_with_open_proofs_still_explorers_and_dark_ink(typeset_explorer):
    page = typeset_explorer.page
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    with pypdfium2.PdfDocument(page.pdf()) as pdf:
        text = "".join(sheet.get_textpage().get_text_range() for sheet in pdf)
        images = [[*sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])] for sheet in pdf]
        greys = pdf[0].render(2).to_pil().convert("L").histogram()
    folded = page.locator("details:not(.fold) p").evaluate_all(
        "ps => ps.map(p => p.firstChild.data)"
    )
    starts = [
        "".join(words.split()) for words in folded if re.fullmatch("[A-Za-z ,.]+", words or "")
    ]
    assert len(starts) > 5 and all(start in "".join(text.split()) for start in starts)
    assert sum(map(len, images)) == page.locator(".bd-article img").count()
    assert page.locator(".explorer img").count() == page.locator(".explorer").count()
    assert "Download the notebook" not in text and "import matplotlib" not in text
    assert sum(greys[250:]) > 0.85 * sum(greys) and sum(greys[:30]) > 0.005 * sum(greys)
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    expect(page.locator(".bd-article details[open]")).to_have_count(0)


def test_play_runs_from_the_start_to_the_end(explorer):
    explorer.get_by_role("status").evaluate("""message => {
        window.said = [];
        new MutationObserver(() => said.push(message.textContent)).observe(message, {childList: 1});
    }""")
    explorer.get_by_role("button", name="Play").tap()
    expect(explorer.get_by_role("status")).to_contain_text("After 40 steps")
    expect(explorer.locator(".control button")).to_have_text("Play")
    steps = [int(re.search(r"After (\d+)", text)[1]) for text in explorer.page.evaluate("said")]
    assert steps[0] == 0 and steps == sorted(steps) and len(steps) > 10


def test_pictures_load_when_needed_and_a_figure_can_be_enlarged(read):
    page = read(f"{LESSON}.html", formulas=False)
    fetched = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert [name for name in fetched if "_explorers" in name and not name.endswith(".js")] == []
    page.locator("a.enlarge").first.tap()
    expect(page.locator("dialog.enlarged img")).to_have_attribute("style", re.compile("min-width"))
    assert page.locator("dialog.enlarged img").bounding_box()["width"] > 2 * PHONE["width"]
    page.get_by_role("button", name="Close").tap()
    expect(page.locator("dialog.enlarged")).to_have_count(0)


@pytest.mark.parametrize(
    ("word", "lesson", "heading"),
    [("Lipschitz", "02", "Smooth"), ("Wolfe", "07", "Wolfe"), ("L-BFGS", "07", "L-BFGS")],
)
def test_a_search_leads_to_the_section_that_teaches_the_word(read, word, lesson, heading):
    page = read("index.html")
    page.locator(".search-button__button:visible").first.tap()
    page.locator("dialog[open] input[name=q]").fill(word)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("search.html"))
    page.wait_for_selector("html.laid-out", state="attached")
    best = page.locator("#search-hits li").first
    expect(best.locator("a")).to_have_text(re.compile(f"^{lesson}.* › .*{heading}"))
    assert word in best.locator("mark").first.inner_text() and "\\" not in best.inner_text()
    best.locator("a").tap()
    page.wait_for_url(re.compile("notebooks"))
    page.wait_for_selector("html.laid-out", state="attached")
    assert 0 <= page.evaluate("document.querySelector(':target').getBoundingClientRect().top") < 200


@pytest.mark.parametrize(
    ("words", "found"),
    [("backpropagation", "Back-propagation"), ("stepsize", "step size"), ("κ", "condition number")],
)
def test_a_search_finds_another_spelling(read, words, found):
    hits = read(f"search.html?q={words}").locator("#search-hits li").all_inner_texts()
    assert found.lower() in " ".join(hits[:3]).lower()


def test_a_term_leads_to_its_definition_and_then_to_its_row_of_the_glossary(read):
    page = read("search.html?q=learning+rate")
    lesson, glossary = (page.locator("#search-hits a").nth(i) for i in (0, 1))
    expect(lesson).to_have_attribute("href", f"{LESSON}.html#cell-id=one-step")
    glossary.tap()
    page.wait_for_url(re.compile("glossary"))
    page.wait_for_selector("html.laid-out", state="attached")
    expect(page.locator(":target strong")).to_have_text("Learning rate")
    expect(page.locator(":target")).to_be_in_viewport(ratio=1)
