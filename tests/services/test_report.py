"""The HTML report in a real browser."""

import csv

import numpy as np
import pytest
from browsing import PHONE, saved
from driving import write_matrix
from hostile import HOSTILE, hostile_report
from planted import nested, write_corpus
from playwright.sync_api import expect
from released import quietly
from tickets import month, tickets

import narrows


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The report of a sweep at several k, with two empty rows and a k that cannot be drawn."""
    folder = tmp_path_factory.mktemp("swept")
    corpus = write_corpus(
        folder / "tickets.jsonl", [*tickets(60), *({"id": n, "text": ""} for n in "ab")]
    )
    quietly("run", str(corpus), "-o", str(folder / "out"), "-k", "2,4,12,201", "--restarts", "3")
    return next(folder.glob("out/reports/*/report.html"))


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """The report of themes that were updated and edited."""
    folder = tmp_path_factory.mktemp("named")
    model = narrows.Themes(14).fit(write_corpus(folder / "m1.jsonl", month(1)))
    model.update(write_corpus(folder / "m2.jsonl", month(2, {6: 80}))).rename(0, f"={HOSTILE}")
    model.save(folder / "out")
    quietly("report", str(folder / "out"), "-o", str(folder / "report.html"))
    return folder / "report.html"


def test_every_plot_is_drawn_offline_and_text_stays_text(browse, narrows_cli, tmp_path):
    page = browse(hostile_report(narrows_cli, tmp_path))
    for method, plots in ("sib", 4), ("ib", 5):
        page.get_by_role("button", name=method, exact=True).click()
        article = page.locator("article:visible")
        expect(article.locator(".plot:has(svg .trace)")).to_have_count(plots)
        expect(article.locator("section").first).to_contain_text("k = 4, is recommended")
        assert HOSTILE in page.locator(".detail cite").first.inner_text()
        assert article.locator(".flow a text").first.text_content().startswith("<b>t")
    assert page.locator("img, a[href]:not([href^='#'])").count() == 0
    assert page.title() == "Themes in <b>m.npz"
    assert "behind" in page.locator("#glossary").inner_text()


def test_a_chart_has_axes_and_its_points_give_their_values(browse, swept):
    page = browse(swept)
    levels = page.evaluate("report.methods[0].levels")
    chart = page.locator(".plot.objective .chart")
    assert {"k, the number of themes", "objective", "100"} <= {
        *chart.locator("text").all_text_contents()
    }
    assert chart.locator("circle title").all_text_contents() == [
        f"({level['k']}, {level['objective']:.6g})" for level in levels
    ]
    assert "NaN" not in page.locator(".plots").first.inner_html()


def test_the_heat_map_has_a_titled_cell_for_each_pair(browse, narrows_cli, tmp_path):
    X, _, names = nested(2, 2)
    given = write_matrix(tmp_path / "m", X, [f"<b>{name}{HOSTILE}" for name in names])
    flags = ("-m", "two-way", "-k", 4, "--restarts", 2)
    narrows_cli("run", *given, "-o", tmp_path / "out", *flags).ok()
    page = browse(next(tmp_path.glob("out/reports/*/report.html")))
    titles = page.locator(".blocks rect title").all_text_contents()
    assert len(titles) == np.size(page.evaluate("report.methods[0].blocks.count"))
    assert all("<b>" in title and title.endswith(" expected") for title in titles)


def test_it_opens_with_the_themes_in_plain_words_and_leaves_nothing_unsaid(browse, swept):
    page = browse(swept)
    assert page.locator(".tree").bounding_box()["y"] < 400
    text = page.locator("body").inner_text()
    assert all(part in text for part in ("2 rows have nothing to go on", "Not drawn: k = 201"))
    assert "k4c" not in text
    assert {"k", "ARI, AMI", "objective, I(T;Y)"} <= {*page.locator("dt").all_inner_texts()}
    assert "(recommended)" in page.locator(".flow").text_content()


def test_each_word_of_a_search_matches_on_its_own_and_the_best_hit_opens(browse, swept):
    page = browse(swept)
    for query, word in (
        ("cards lost", "lost"),
        ("Exchanges zebra", "exchange"),
        ("watches", "apple"),
    ):
        page.locator(".search").fill(query)
        assert (
            word
            in page.locator(".detail h3").inner_text()
            + page.locator(".detail p").nth(1).inner_text()
        )
    page.locator(".search").fill("ange")
    assert (page.locator(".matches").inner_text(), page.locator(".detail h3").count()) == (
        "No theme matches.",
        0,
    )


def test_one_selection_has_one_name_and_one_set_of_numbers_and_is_in_the_address(browse, swept):
    page = browse(swept)
    theme = page.locator(".tree a").last.get_attribute("data-theme")
    page.locator(f".flow [data-theme='{theme}'] text").click()
    expect(page.locator(".tree [aria-current]")).to_have_attribute("data-theme", theme)
    for again in page, browse(swept, page.url[page.url.index("#") :]):
        row, detail = again.locator(".tree [aria-current]"), again.locator(".detail").inner_text()
        name = row.locator(".name").inner_text()
        assert all(
            cell.split()[0] in detail for cell in (name, *row.locator(".figure").all_inner_texts())
        )
        assert again.locator(".at-level [aria-current]").inner_text() == name
        assert again.locator(".map.broad [aria-current] title").text_content().startswith(name)
    page.locator(".level").select_option("12")
    items = page.evaluate("report.methods[0].outline.items")
    weakest = min((id for id in items if id.startswith("12-")), key=lambda id: items[id]["support"])
    page.locator(f".at-level [data-theme='{weakest}']").click()
    support = items[weakest]["support"]
    assert support < 0.75
    expect(page.locator(".detail")).to_contain_text(f"%, {'weak' if support < 0.5 else 'fair'}")
    assert page.locator(".tree [aria-current]").count() == 0


def test_on_a_phone_details_are_in_view_names_wrap_and_plots_fit(browse, named):
    page = browse(named, **PHONE)
    page.get_by_role("button", name="Unfold all").tap()
    page.locator(".tree [data-theme='0']").tap()
    expect(page.locator(".detail h3")).to_be_in_viewport()
    assert page.locator(".detail h3").inner_text() == f"={HOSTILE}"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("all('.chart').every((chart) => chart.clientWidth <= 390)")
    assert page.locator(".map:visible").bounding_box()["width"] <= 390
    assert page.evaluate("all('.row a, .tools button').every((own) => own.offsetHeight >= 44)")
    page.locator(".detail").evaluate("(sheet) => { sheet.scrollTop = 200; }")
    page.locator(".tree a").first.dispatch_event("click")
    assert page.locator(".detail").evaluate("(sheet) => sheet.scrollTop") == 0
    page.locator(".detail .close").tap()
    expect(page.locator(".detail")).to_be_hidden()


def test_the_keyboard_paper_and_no_scripts(browse, swept, named):
    page, stops = browse(swept), 0
    while not page.evaluate("document.activeElement.matches('.level')"):
        page.keyboard.press("Tab")
        stops += 1
    assert stops < 16
    page = browse(named)  # Its themes are in groups.
    page.locator(".tree a").first.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    assert page.locator(".tree a").nth(1).get_attribute("aria-current")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".tree a").nth(1)).to_be_hidden()
    page.get_by_role("link", name="Glossary").press("Enter")
    assert (page.evaluate("document.activeElement.id"), "theme=" in page.url) == ("glossary", True)

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, within its margins
    assert page.evaluate(
        "all('.map, .flow, .chart').every((s) => s.getBoundingClientRect().right <= 700)"
    )
    expect(page.locator(".left-out")).to_contain_text("are folded away")
    expect(page.locator(".detail h3")).to_be_visible()
    page.emulate_media(media="screen")
    page.locator(".search").fill("s6w1")
    page.emulate_media(media="print")
    expect(page.locator(".left-out")).to_contain_text("left out by the search for “s6w1”")

    plain = browse(swept, java_script_enabled=False)
    assert "Scripts are off" in plain.locator("header").inner_text()
    assert [plain.locator(part).first.is_visible() for part in (".tree", ".flow", ".plot")] == [
        True,
        True,
        False,
    ]


def test_downloads_are_named_and_titled(browse, swept, named):
    page = browse(swept)
    name, picture = saved(page, page.locator("[data-save=flow]"))
    assert (name, "k grows: tickets.jsonl</text>" in picture) == ("tickets-flow.svg", True)
    name, picture = saved(page, page.locator(".plot.held-out button"))
    assert (name, "Held-out score" in picture) == ("tickets-held-out-score.svg", True)
    page = browse(named)
    name, table = saved(page, page.locator("[data-save=themes]"))
    assert name == "m1-to-m2-themes.csv"
    table = list(csv.DictReader(table.splitlines()))
    assert f"'={HOSTILE}" in [row["name"] for row in table]
    exported = narrows.Themes.load(named.parent / "out").themes_
    assert [(int(row["theme"]), int(row["level"])) for row in table] == list(
        zip(exported["theme"], exported["level"], strict=True)
    )
    trends = page.locator(".trend-list")
    assert ',"up"' in saved(page, trends.get_by_role("button", name="Save as CSV"))[1]
    assert "<polyline" in saved(page, trends.get_by_role("button", name="Save as SVG").first)[1]
    outliers = list(
        csv.DictReader(saved(page, page.locator("[data-save=outliers]"))[1].splitlines())
    )
    rows = narrows.Themes.load(named.parent / "out").rows().query("outlier")
    assert {(row["id"], row["date"]) for row in outliers} == {
        *zip(rows["id"], rows["date"], strict=True)
    }


def test_trends_and_outliers_lead_to_their_themes(browse, named):
    page = browse(named)
    first = page.locator(".trends.roving figure").first
    assert (first.locator(".changed").count(), "s6w" in first.inner_text()) == (1, True)
    first.locator("svg").click()
    expect(page.locator(".detail .trend .changed")).to_have_count(1)
    expect(page.locator(".tree [aria-current] .tag")).to_have_text("new")
    expect(page.locator(".detail")).to_contain_text("First found in m2.jsonl.")
    trends = narrows.Themes.load(named.parent / "out").trends()
    share = trends.loc[trends["theme"] == int(first.get_attribute("data-trend")), "share"].max()
    assert f"{share:.1%}" in first.locator("text").all_text_contents()
    assert page.locator(".outliers li:visible").count() == 15


def test_an_updated_store_names_its_inputs_and_every_view_follows_a_group(browse, named):
    page = browse(named, viewport={"width": 1200, "height": 500})
    assert page.title() == "Themes in m1.jsonl and m2.jsonl"
    expect(page.locator(".headline")).to_contain_text("The fit found 14, as was asked for.")
    expect(page.locator(".tree > li").last).to_be_in_viewport()
    page.locator(".search").fill("s6w1")
    group = page.locator(".map.broad a:has(.frame)").first
    group.dispatch_event("click")
    chosen = f"[data-theme='{group.get_attribute('data-theme')}'][aria-current]"
    for view in ".tree", ".trend-list", ".map.broad":
        expect(page.locator(f"{view} {chosen}")).to_be_visible()
    last = page.locator(".tree a").last.get_attribute("data-theme")
    linked = browse(named, f"#theme={last}", viewport={"width": 1200, "height": 250})
    expect(linked.locator(".tree [aria-current]")).to_be_in_viewport()


def test_a_word_beyond_the_terms_is_found_and_more_words_find_fewer(browse, named):
    page = browse(named)
    terms = page.evaluate("Object.values(report.methods[0].outline.items).flatMap((i) => i.terms)")
    word = next(word for word in page.evaluate("report.methods[0].words") if word not in terms)
    page.locator(".search").fill(word)
    expect(page.locator(".detail .terms")).to_contain_text(word[:3])
    page.locator(".search").fill(word[:3])
    many = page.locator(".tree .match").count()
    page.locator(".search").fill(f"{word[:3]} {word}")
    assert 0 < page.locator(".tree .match").count() <= many


def test_a_restart_that_beats_the_kept_run_is_no_shortfall(browse, swept):
    page = browse(swept)
    page.evaluate("""() => {
      const [method] = report.methods;
      method.restarts[2] = [method.levels[0].objective + 0.5];
      drawCharts(articles[0], method);
    }""")
    assert "(2, -0.5)" in page.locator(".plot.spread circle title").all_text_contents()


def test_a_thousand_themes_fit_in_ten_megabytes_and_can_be_searched(browse, tmp_path):
    words = np.random.default_rng(0).integers(5, size=(6000, 30))
    texts = [" ".join(f"t{row % 1000}x{j}" for j in own) for row, own in enumerate(words)]
    narrows.Themes(1000, settings={"restarts": 1}).fit(texts).save(tmp_path / "out")
    report = next(tmp_path.glob("out/reports/*/report.html"))
    assert report.stat().st_size < 10**7
    page = browse(report)
    assert page.locator(".map.broad a:not(:has(.frame))").count() == 1000
    assert page.locator(".tree a:visible").count() <= 48
    page.locator(".search").fill("t777x")
    assert "t777x" in page.locator(".tree [aria-current]:visible").inner_text()
