"""How quickly the explorer answers in Chromium, on many generated rows, and in how much memory."""

import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.inputs import timed
from benchmarks.texts import made_up_words

THEME_WORDS, COMMON_WORDS, TOKENS = 12, 5000, 8
COMMAND = Path(sys.executable).with_name("narrows")
# This ends when the browser has drawn the rows.
GO = """async (changes) => {
  const started = performance.now();
  history.replaceState(null, "", `#${new URLSearchParams(changes)}`);
  await Promise.all([countThemes(), showRows()]);
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - started;
}"""
# The time of each frame while the map is zoomed, and then that of drawing it afresh.
ZOOM = """async () => {
  const frames = [];
  const { x, y, width, height } = plot.getBoundingClientRect();
  const wheel = { deltaY: -10, clientX: x + width / 2, clientY: y + height / 2, bubbles: true };
  for (let frame = 0; frame < 30; frame++) {
    const started = performance.now();
    plot.querySelector(".nsewdrag").dispatchEvent(new WheelEvent("wheel", wheel));
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - started);
  }
  clearTimeout(gesture.pause);
  const started = performance.now();
  settle();
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  return [frames, performance.now() - started];
}"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="for the store, which a later run uses again")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("-k", type=int, default=1000)


def _write_corpus(path: Path, rows: int, k: int) -> None:
    rng = np.random.default_rng(0)
    themes = (k * rng.random(rows) ** 1.5).astype(int)
    own = COMMON_WORDS + THEME_WORDS * themes[:, None]
    own = own + rng.integers(THEME_WORDS, size=(rows, TOKENS))
    common = (COMMON_WORDS ** rng.random((rows, TOKENS))).astype(int)
    words = made_up_words(np.arange(COMMON_WORDS + THEME_WORDS * k))
    columns = {
        "text": [" ".join(row) for row in words[np.hstack([own, common])]],
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(6e7, size=rows), "s"),
        "channel": rng.choice(["mail", "chat", "phone"], rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


@contextmanager
def _explorer(store: Path) -> Iterator[tuple[str, int]]:
    command = COMMAND, "explore", store, "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server.pid
        finally:
            server.terminate()


def _peak(pid: int) -> str:
    status = Path(f"/proc/{pid}/status").read_text()
    return f"{int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MB"


def _open_map(page) -> None:
    page.get_by_role("button", name="Map", exact=True).click()
    page.wait_for_selector("#names a", timeout=0)


def _time_requests(page) -> None:
    tops = page.evaluate("method().outline.children['']")
    leaves = page.evaluate("leavesBelow(method().outline.children, '')")[::100]
    words = made_up_words(np.array([1, 2, 3, 50, 6000, 9000]))
    orders = "typical", "borderline", "newest", "random"
    cases = {
        "A page of a leaf": [{"theme": leaf} for leaf in leaves],
        "A page of a group": [{"theme": tops[0], "order": order} for order in orders],
        "A late page of all the rows": [{"order": order, "page": 9999} for order in orders],
        "A search": [{"query": query} for query in (*words, " ".join(words[:3]))],
        "A filter": [{"where:channel": "mail", "since": f"2025-0{n}"} for n in range(1, 6)],
    }
    for title, addresses in cases.items():
        times = [page.evaluate(GO, address) for address in addresses]
        print(f"{title}: {median(times):.0f} ms at the median, and at most {max(times):.0f}")
    page.evaluate(GO, {})


def measure(arguments: Namespace) -> None:
    from playwright.sync_api import sync_playwright

    store = arguments.folder / "store"
    if not store.exists():
        arguments.folder.mkdir(parents=True, exist_ok=True)
        corpus = arguments.folder / "corpus.csv"
        _write_corpus(corpus, arguments.rows, arguments.k)
        flags = "-k", str(arguments.k), "--restarts", "1", "--max-features", "20000"
        subprocess.run(
            [COMMAND, "themes", corpus, "-o", store, *flags], check=True, stdout=sys.stderr
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for title in "The first start", "With its index":
            page = browser.new_page(viewport={"width": 1360, "height": 820})
            started = time.perf_counter()
            with _explorer(store) as (link, pid):
                serving = time.perf_counter() - started
                page.goto(link)
                page.wait_for_selector("#rows li")
                shown = time.perf_counter() - started
                print(f"{title}: the link after {serving:.1f} s, and rows after {shown:.1f} s")
                page.wait_for_selector(".spark")
                if title == "With its index":
                    _time_requests(page)
                _, seconds = timed(_open_map, page)
                print(f"The map after {seconds:.1f} s: {page.inner_text('#map-note')}")
                page.wait_for_timeout(2000)
                frames, redrawing = page.evaluate(ZOOM)
                print(f"A frame takes {median(frames):.0f} ms, and a redrawing {redrawing:.0f}.")
                print(f"The server's peak: {_peak(pid)}", flush=True)
                page.close()
