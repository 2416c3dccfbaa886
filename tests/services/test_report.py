"""The HTML report in a real browser."""

import shutil

import pytest
from hostile import HOSTILE, hostile_report


@pytest.fixture
def page(narrows_cli, tmp_path):
    """The report in Chromium. The test fails if the page errs, opens a dialog or asks for a URL."""
    from playwright.sync_api import sync_playwright

    report = hostile_report(narrows_cli, tmp_path)
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not on PATH; `make test-services` installs it."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page, events = browser.new_context(offline=True).new_page(), []
        for event in "pageerror", "dialog", "request":
            page.on(event, lambda what: events.append(getattr(what, "url", what)))
        page.on("console", lambda message: message.type == "error" and events.append(message.text))
        page.goto(report.as_uri())
        yield page
        assert events == [report.as_uri()]


def test_every_plot_is_drawn_offline_and_text_stays_text(page):
    for method, plots in ("sib", 5), ("ib", 6):
        page.get_by_role("button", name=method, exact=True).click()
        article = page.locator("article:visible")
        article.locator(".sankey-node").first.wait_for()
        assert article.locator(".plot:has(svg .trace, svg .sankey)").count() == plots
        assert "k = 4 is recommended" in article.inner_text()
        assert HOSTILE in article.locator(".cards cite").first.inner_text()
        assert article.locator(".node-label").first.text_content().startswith("<b>t")
        article.locator(".node-rect").last.hover(force=True)
        assert HOSTILE in page.locator(".hovertext").first.text_content()
    assert page.locator("img, a[href], svg a").count() == 0
    assert page.title() == "Themes in <b>m.npz"


def test_the_tree_folds_and_is_searched_and_the_flow_leads_to_a_cluster(page):
    article = page.locator("article:visible")
    themes = article.locator(".main .node:visible")
    assert themes.count() == 6
    article.locator("button.fold").first.click()
    assert themes.count() == 4
    article.get_by_text("Fold all", exact=True).click()
    assert themes.count() == 2
    article.locator(".search").fill("S3W")
    assert themes.count() == 2
    assert "s3w" in themes.last.inner_text()
    article.locator(".search").fill("")
    themes.nth(1).click()
    assert "100% of it lies in k2c" in article.locator(".detail").inner_text()
    assert article.locator(".cards .card").count() == 4
    article.locator(".node-rect").first.click(force=True)
    assert (
        article.locator(".cards .card").count() == int(article.locator(".level").input_value()) != 4
    )
