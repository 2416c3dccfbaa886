"""The size of a report of many themes, and the time that its search takes in Chromium."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import narrows

# This ends when the browser has drawn the result.
SEARCH = """async (query) => {
  const [box, started] = [document.querySelector(".search"), performance.now()];
  box.value = query;
  box.dispatchEvent(new Event("input"));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - started;
}"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=1000)
    parser.add_argument("--query", default="naval ships", help="It is typed a letter at a time.")


def measure(arguments: Namespace) -> None:
    from playwright.sync_api import sync_playwright

    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        narrows.Themes(arguments.k, settings={"restarts": 1}).fit(arguments.corpus).save(folder)
        report = next(Path(folder).glob("reports/*/report.html"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        page.wait_for_selector(".plot .trace")
        typed = (arguments.query[: end + 1] for end in range(len(arguments.query)))
        times = [round(page.evaluate(SEARCH, query)) for query in typed]
        print(f"{report.stat().st_size / 1e6:.1f} MB. Milliseconds for each letter: {times}")
