"""`narrows explore` in a real browser."""

import re
import shutil
import sys
from contextlib import suppress

import httpx
import pandas as pd
import pytest
from browsing import PHONE, exploring, saved
from driving import NARROWS, call
from hostile import HOSTILE
from playwright.sync_api import expect
from servers import free_ports, until
from tickets import messages

import narrows

expect.set_options(timeout=20_000)


def frame(month, each):
    texts, truth = messages(each, seed=month)
    days = [f"2026-0{month}-{1 + row % 28:02}" for row in range(len(texts))]
    ids = [f"m{month}-{row}" for row in range(len(texts))]
    return pd.DataFrame({"id": ids, "text": texts, "topic": truth, "date": days})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Four themes with the names of their topics, in two inputs."""
    first = frame(1, each=40).assign(**{HOSTILE: "plain"})
    first.loc[0, ["id", "text", HOSTILE]] = HOSTILE, f"Zanzibar parcel courier {HOSTILE}", HOSTILE
    first.loc[1, "text"] = "My parcel and the courier van. Also my invoice, refund and tax receipt."
    first.loc[2, "text"] = first.loc[3, "text"]
    first.loc[4, "text"] = "Quux xyzzy"
    model = narrows.Themes(4, settings={"restarts": 2}).fit(first).update(frame(2, each=10))
    for theme, topics in model.rows().query("theme >= 0").groupby("theme")["topic"]:
        model.rename(theme, topics.mode()[0])
    store = tmp_path_factory.mktemp("explored") / "store"
    model.save(store)
    return store


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store")


@pytest.fixture(scope="module")
def link(original):
    with exploring(original, "--read-only") as link:
        yield link


def pick(page, name):
    page.locator(".tree a").filter(has=page.get_by_text(name, exact=True)).click()
    expect(page.locator("#chosen h3")).to_have_text(name)


def edit(page, verb, said, name=None, choose=None):
    page.locator("body > :not(dialog)").get_by_role("button", name=verb).click()
    if name is not None:
        page.locator("dialog input").first.fill(name)
    if choose:
        page.locator("dialog").get_by_label(choose, exact=True).check()
    page.locator("dialog .main").click()
    expect(page.locator("#status")).to_contain_text(said)


def test_all_of_a_themes_rows_are_there_in_each_order(browse, link, original):
    rows = narrows.Themes.load(original).rows().query("name == 'garden'")
    page = browse(link)
    pick(page, "garden")
    expect(page.locator("#count")).to_have_text(f"{len(rows)} rows")
    for order in "typical", "borderline", "random", "newest":
        page.locator("#order").select_option(order)
        ids = []
        for number in range(-(-len(rows) // 25)):
            page.evaluate("(page) => go(addressWith({ page }))", number)
            ids += page.locator("#rows .field:first-child").all_inner_texts()
        assert sorted(ids) == sorted(rows["id"])
    assert rows.set_index("id").loc[ids, "date"].is_monotonic_decreasing
    page.get_by_role("button", name="Previous").first.click()
    expect(page.locator("#rows .field").first).to_have_text(ids[0])
    assert page.locator("#rows input, #undo, #chosen button").count() == 0
    assert "garden" in saved(page, page.locator("[data-save=themes]"))[1]


def test_a_search_ranks_rows_shows_their_themes_and_keeps_text_as_text(browse, link):
    page = browse(link)
    page.get_by_role("searchbox").fill("couriers zanzibar")
    expect(page.locator("#count")).to_have_text("1 row")
    expect(page.locator("#rows .text")).to_have_text(f"Zanzibar parcel courier {HOSTILE}")
    expect(page.locator("#rows .note")).to_contain_text(f"{HOSTILE}: {HOSTILE}")
    expect(page.locator(".matches")).to_contain_text("most in parcels (1).Themes about it: parcels")
    assert page.locator("#rows mark").all_inner_texts() == ["Zanzibar", "courier"]
    assert page.locator(".tree a:visible").count() == 1
    page.get_by_role("searchbox").fill("courier invoice")
    expect(page.locator("#rows blockquote")).to_have_count(2)
    assert {*page.locator("#rows blockquote a").all_inner_texts()} == {"parcels", "billing"}
    assert page.locator("img, a[href]:not([href^='#'])").count() == 0


def test_filters_apply_to_the_tree_the_rows_the_trends_and_the_map(browse, link):
    page = browse(link)
    page.locator("#column").select_option("topic")
    page.locator("#value").press_sequentially("login\n")
    page.locator("#since").fill("2026-02")
    page.locator("#since").press("Enter")
    expect(page.locator("#count")).to_have_text("10 rows")
    expect(page.locator(".tree a:visible .size")).to_have_text(["10"])
    page.get_by_role("button", name="Trends").click()
    expect(page.locator(".trends figure title").first).to_contain_text("2026-02: 100.0%, 10 rows")
    page.get_by_role("button", name="Map", exact=True).click()
    expect(page.locator("#map-note")).to_contain_text("with 10 in colour")
    expect(page.locator("#names a")).to_have_text(["login"])
    page.reload()
    expect(page.locator("#chips")).to_contain_text("topic: login")
    page.locator("#until").fill("3/4/26")
    page.locator("#until").press("Enter")
    expect(page.locator("#status")).to_contain_text("Write a date as 2026-02-28")


def test_outliers_repeats_and_rows_with_no_theme_can_be_read(browse, link, original):
    page = browse(link, "#kind=outliers")
    outliers = narrows.Themes.load(original).rows()["outlier"].sum()
    expect(page.locator("#count")).to_have_text(f"{outliers} rows")
    page.locator("#kind").select_option("repeats")
    expect(page.locator("#rows")).to_contain_text("repeats m1-2")
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_role("link", name="No theme").first.click()
    expect(page.locator("#rows .text")).to_have_text(["Quux xyzzy"])
    page.get_by_role("button", name="Trends").click()
    expect(page.locator("[data-trend='-1']")).to_contain_text("(no theme)")


def test_the_map_has_names_zoom_hover_and_a_lasso(browse, store):
    narrows.Themes.load(store).rename("garden", HOSTILE)
    with exploring(store) as link:
        page = browse(link, "#view=map")
        expect(page.locator("#names")).to_contain_text(HOSTILE)
        box = page.locator("#plot").bounding_box()
        x, y = page.evaluate("""() => ["xaxis", "yaxis"].map((name, axis) =>
            plot._fullLayout[name].l2p(map.xy[axis]))""")
        page.add_style_tag(content="#names { display: none }")
        page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
        expect(page.locator("#tip")).to_be_visible()
        page.get_by_role("button", name="Select").click()
        right, bottom = box["x"] + box["width"] - 3, box["y"] + box["height"] - 3
        page.mouse.move(box["x"] + 3, box["y"] + 3)
        page.mouse.down()
        for corner in (right, box["y"] + 3), (right, bottom), (box["x"] + 3, bottom):
            page.mouse.move(*corner, steps=5)
        page.mouse.up()
        expect(page.locator("#count")).to_have_text("200 rows")
        page.get_by_role("button", name="Map", exact=True).click()
        width = "plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"
        whole = page.evaluate(width)
        page.get_by_role("button", name="Zoom in").click()
        page.wait_for_function(f"() => {width} < {0.6 * whole}")
        drawn = page.evaluate("[...map.xy.filter((_, place) => place % 2 === 0)]")
    exported = narrows.open_store(store).table("map")["x"].dropna()
    assert sorted(drawn) == pytest.approx(sorted(exported), abs=1e-3)
    assert len([*store.glob("maps/*-*")]) == 1


def test_every_edit_is_a_revision_and_outlasts_a_restart(browse, store):
    [port] = free_ports(1)
    with exploring(store, "--port", port) as link:
        page = browse(link)
        pick(page, "garden")
        page.get_by_role("button", name="Rename").click()
        page.locator("dialog input").fill("login")
        page.keyboard.press("Enter")
        expect(page.locator("dialog .warning")).to_contain_text("already has the name")
        page.keyboard.press("Escape")
        edit(page, "Rename", "Renamed", name=HOSTILE)
        page.locator("#rows input").first.check()
        moved = page.locator("#rows .field").first.inner_text()
        edit(page, "Move 1 row", "Moved 1 row", choose="login")
        edit(page, "Group", "Grouped", name="Outside", choose="parcels")
        edit(page, "Parent", "at the top", choose="(the top)")
        edit(page, "Split", "Split", name="2")
        edit(page, "Add a theme", "Added", name="Passwords")
        pick(page, "billing")
        edit(page, "Merge", "Merged", choose="parcels")
        edit(page, "Drop", "Dropped")
        edit(page, "Undo", "Undid")
        expect(page.locator("dialog")).to_contain_text("Dropped")  # It had said what would go.
    expect(page.locator("#status")).to_contain_text("The explorer has stopped")
    model = narrows.Themes.load(store)
    assert model.rows().set_index("id").loc[moved, "name"] == "login"
    assert {HOSTILE, "Passwords", "billing"} <= set(model.themes_["name"])
    with exploring(store, "--port", port) as again:
        assert httpx.get(link).status_code == 403
        page = browse(again, "#view=log")
        expect(page.locator("#log li")).to_have_count(len(model.log()))
        page.get_by_role("button", name="Restore").last.click()
        expect(page.locator("#headline")).to_contain_text("4 themes in 160 rows")
    call(NARROWS, "verify", store).ok()


def test_a_change_from_elsewhere_is_shown_and_never_overwritten(browse, store):
    with exploring(store) as link:
        page = browse(link)
        pick(page, "garden")
        page.get_by_role("button", name="Rename").click()
        page.locator("dialog input").fill("Mine")
        other = narrows.Themes.load(store).rename("garden", "Theirs")
        page.locator("dialog .main").click()
        expect(page.locator("#status")).to_contain_text("Your edit was not made")
        expect(page.locator("#chosen h3")).to_have_text("Theirs")
        other.update(frame(3, each=5))
        expect(page.locator("#status")).to_contain_text("Changed meanwhile: Added 20 rows")
        page.get_by_role("searchbox").fill("zanzibar")
        expect(page.locator("#count")).to_have_text("1 row")
        other.forget(HOSTILE)
        expect(page.locator("#count")).to_have_text("0 rows")
    assert "Mine" not in set(narrows.Themes.load(store).themes_["name"])
    assert not [
        path for path in store.rglob("*index") if path.is_file() and b"anzibar" in path.read_bytes()
    ]


def test_forgotten_rows_leave_an_index_elsewhere_with_no_page_open(store, tmp_path):
    def is_kept():
        with suppress(FileNotFoundError):  # It is being replaced.
            return any(b"anzibar" in path.read_bytes() for path in (tmp_path / "index").iterdir())
        return True

    with exploring(store, "--read-only", "--index", tmp_path / "index"):
        assert is_kept()
        narrows.Themes.load(store).forget(HOSTILE)
        until(lambda: not is_kept(), seconds=60)


def test_paging_starts_at_the_top_and_ticks_and_the_search_follow_the_list(browse, store):
    with exploring(store) as link:
        page = browse(link)
        pick(page, "garden")
        expect(page.locator("#count")).to_have_text(re.compile(r"^\d\d rows"))
        page.locator("#rows input").first.check()
        page.get_by_role("button", name="Next").last.click()
        expect(page.locator(".pager").first).to_contain_text("Page 2")
        expect(page.locator("#rows li").first).to_be_in_viewport()
        expect(page.locator("#move")).to_have_text("Move 1 row")
        page.get_by_role("searchbox").fill("m1-77")
        expect(page.locator("#rows .field").first).to_have_text("m1-77")
        expect(page.locator("#move")).to_be_disabled()
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value("")


def test_the_keyboard_and_a_phone(browse, link):
    page = browse(link)
    page.locator(".tree a").first.press("ArrowDown")
    expect(page.locator("#chosen h3")).to_have_text(page.locator(".tree .name").nth(1).inner_text())
    page.keyboard.type("/zanzibar")
    expect(page.locator("#count")).to_have_text("1 row")

    phone = browse(link, **PHONE)
    phone.locator(".tree a").first.tap()
    expect(phone.locator("#rows li").first).to_be_in_viewport()
    phone.get_by_role("button", name="Filters").tap()
    for view, part in [("Map", "#names a"), ("Trends", ".trend-list svg"), ("Log", "#log li")]:
        phone.get_by_role("button", name=view, exact=True).tap()
        expect(phone.locator(part).first).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_only_its_own_page_is_answered(link):
    site = link.rsplit("/", 2)[0]
    assert site.startswith("http://127.0.0.1:")
    assert httpx.get(link).status_code == 200
    for url in f"{site}/", f"{site}/wrong/", f"{site}/é/plotly.js":
        assert httpx.get(url).status_code == 403
    for header in (
        {"Host": "example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
    ):
        assert httpx.post(f"{link}api/tree", json={}, headers=header).status_code == 403
    stamp = httpx.post(f"{link}api/stamp", json={}).json()
    for name, body, problem in [
        ("edit", {"edit": {"action": "undo"}}, "read-only"),
        ("rows", {"page": -1}, "page"),
        ("rows", {"theme": 99}, "no theme 99"),
        ("tags", {"places": [10**6]}, "no row"),
        ("values", {"column": "nope"}, "no column"),
    ]:
        refusal = httpx.post(f"{link}api/{name}", json=body | {"stamp": stamp})
        assert (refusal.status_code, problem in refusal.text) == (400, True)


def test_the_browser_gets_a_link_that_works_once(store, tmp_path):
    opened = tmp_path / "opened"
    script = tmp_path / "browser"
    script.write_text(
        f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])"
    )
    script.chmod(0o700)
    with exploring(store, BROWSER=script) as link:
        until(lambda: opened.exists() and opened.read_text())
        assert str(httpx.get(opened.read_text(), follow_redirects=True).url) == link
        assert httpx.get(opened.read_text()).status_code == 403


def test_read_only_writes_nothing_and_mistakes_are_named(browse, store, corpus, tmp_path):
    before = sorted(store.rglob("*"))
    with exploring(store, "--read-only") as link:
        expect(browse(link, "#view=map").locator("#names a").first).to_be_visible()
        taken = link.split(":")[2].split("/")[0]
        call(NARROWS, "explore", store, "--port", taken).refused("Give another --port")
    assert sorted(store.rglob("*")) == before
    call(NARROWS, "explore", store, "--time", "nope").refused("no column 'nope'")
    call(NARROWS, "explore", tmp_path / "nowhere").refused("There is no store")


def test_a_store_on_s3(browse, s3, original):
    url = "s3://narrows/explored"
    narrows.Themes.load(original).save(url)
    with exploring(url) as link:
        page = browse(link)
        pick(page, "garden")
        edit(page, "Rename", "Renamed", name="Outside")
        expect(page.locator("#rows li")).to_have_count(25)
    assert "Outside" in set(narrows.Themes.load(url).themes_["name"])
