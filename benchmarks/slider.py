"""How long a change takes to show in the designer, in headless Chromium: drags on the car net, edits on DrugCell.

    python benchmarks/slider.py [drugcell_ont.txt]

The clock starts at the input event or the key, and stops when the frame with the new value has been painted. It exits
with 1 if more than one in twenty takes over 50 ms for a drag, or 500 ms for an edit.
"""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
DRUGCELL = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared/outside/drugcell/drugcell_ont.txt"
MOVES, EDITS = 200, 20
DRAG_GOAL, EDIT_GOAL = 50, 500

CELL = """outputs = ["GO:0008150"]
edges = {{ file = {file}, header = false, source = 2, target = 1, inputs = "sources" }}
"""

NEXT_PICTURE = """() => {
  window.timed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const watch = new MutationObserver(() => {
      watch.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    watch.observe(document.getElementById("stage"), { childList: true });
  }, { once: true, capture: true }));
}"""

MEASURE = """async ([slider, shown, values]) => {
  const times = [];
  for (const value of values) {
    await new Promise((resolve) => setTimeout(resolve, 20 + times.length % 17));  // at every phase of a frame
    const before = shown.textContent, began = performance.now();
    await new Promise((resolve) => {
      const watch = new MutationObserver(() => {
        if (shown.textContent === before) return;
        watch.disconnect();
        requestAnimationFrame(() => setTimeout(resolve));
      });
      watch.observe(shown, { childList: true, subtree: true });
      slider.value = value;
      slider.dispatchEvent(new Event("input"));
    });
    times.push(performance.now() - began);
  }
  return times;
}"""


@contextmanager
def designing(browser: Browser, spec: Path) -> Iterator[Page]:
    command = [sys.executable, "-m", "netspec", "design", str(spec), "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(json.loads(server.stdout.readline())["url"])
            settle(page)
            yield page
            page.close()
        finally:
            server.send_signal(signal.SIGINT)


def settle(page: Page) -> None:
    page.wait_for_selector("body[aria-busy=false]")


def drags(page: Page) -> Iterator[tuple[str, list[float]]]:
    stage = page.locator("#stage")
    stage.get_by_role("button", name="unsafe to reject").press("Enter")
    shown = stage.get_by_role("button", name="reject", exact=True).locator(".badge").element_handle()
    for name, values in (("safety", [0, 2]), ("Drag the weight", [-8, 8])):
        slider = page.get_by_role("slider", name=name).element_handle()
        yield f"car, {name}", page.evaluate(MEASURE, [slider, shown, values * (MOVES // 2)])


def edits(page: Page) -> Iterator[tuple[str, list[float]]]:
    def timed(key: str) -> float:
        page.evaluate(NEXT_PICTURE)
        page.keyboard.press(key)
        milliseconds = page.evaluate("window.timed")
        settle(page)
        return milliseconds

    def weigh(value: int) -> float:
        page.get_by_label("weight", exact=True).fill(str(value))
        return timed("Enter")

    def comment(value: int) -> float:
        return timed(str(value % 10))

    page.click("#text .cm-content")
    page.keyboard.press("Control+End")
    timed("#")
    yield "DrugCell, a key in the text, with the overview drawn", [comment(at) for at in range(EDITS)]
    page.get_by_label("Look around a node").fill("GO:0007006")
    timed("Enter")
    page.get_by_role("button", name="GO:0007006 to GO:0007005").press("Enter")
    yield "DrugCell, a weight, with its neighbours drawn", [weigh(at + 1) for at in range(EDITS)]


def is_met(name: str, times: list[float], goal: float) -> bool:
    median, high, most = np.percentile(times, [50, 95, 100])
    print(f"{name}: median {median:.1f} ms, 95% {high:.1f} ms, slowest {most:.1f} ms, of {len(times)}")
    return bool(high <= goal)


def main() -> None:
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        with designing(browser, ROOT / "specs/car/car.toml") as page:
            met = [is_met(*each, DRAG_GOAL) for each in drags(page)]
        if DRUGCELL.exists():
            (spec := Path(folder, "cell.toml")).write_text(
                CELL.format(file=json.dumps(str(DRUGCELL.resolve())))
            )
            with designing(browser, spec) as page:
                met += [is_met(*each, EDIT_GOAL) for each in edits(page)]
        else:
            print("DrugCell: its file was not found")
        browser.close()
    sys.exit(int(not all(met)))


if __name__ == "__main__":
    main()
