"""Time `source history` and the page, on a large project with a year of hourly checks."""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.generate import generate, source_count
from tests.benchmarks.processes import CROSSDOCK, timed
from tests.site.chromium import chromium
from tests.site.shop import record


def ages(chance, checks):
    """A feed that loads every few hours, and stops for a day or two about once a month."""
    found = []
    while len(found) < checks:
        found += range(chance.randint(14, 50) if chance.random() < 0.007 else chance.randint(2, 8))
    return found[:checks]


def prepare(folder, models, checks):
    chance = random.Random(1)
    generate(folder, models, 1, {"type": "duckdb", "path": "bench.duckdb"})
    for number in range(source_count(models)):
        record(folder, f"source.bench.raw.table_{number}", ages(chance, checks), target="bench")


def in_browser(browser, url):
    """Seconds for each step, until the frame after its result."""
    page = browser.new_page()

    def step(action, result):
        start = time.perf_counter()
        action()
        page.wait_for_selector(result, state="attached")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - start

    seconds = {
        "open the page and draw the graph": step(lambda: page.goto(url), "[data-drawn]"),
        "search": step(lambda: page.fill("input", "mar_"), "aside li"),
        "focus": step(lambda: page.press("input", "Enter"), ".stage:has([aria-pressed]) [data-drawn]"),
        "open the board": step(lambda: page.click("nav a[href='#freshness']"), ".chart"),
    }
    page.close()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000, help="there is a source for every five")
    parser.add_argument("--checks", type=int, default=365 * 24)
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, given.models, given.checks)
        timed([CROSSDOCK, "parse"], folder)
        commands = ("source history", "source history --output json", "docs generate")
        runs = [{own: timed([CROSSDOCK, *own.split()], folder).seconds for own in commands} for _ in range(given.runs)]
        page = folder / "target/index.html"
        with chromium() as browser:
            runs = [run | in_browser(browser, page.as_uri()) for run in runs]
        print(f"{given.models} models, {source_count(given.models)} sources, {given.checks} checks each")
        print(f"The page is {page.stat().st_size / 1e6:.1f} MB.\n\n| Step | Median of {given.runs} |\n|---|---|")
        for step in runs[0]:
            print(f"| {step} | {statistics.median(run[step] for run in runs):.2f} s |")


if __name__ == "__main__":
    main()
