"""How long a slider's move takes to show in the designer, on the car net in headless Chromium.

    python benchmarks/slider.py

The clock starts at the slider's input event, and stops when the frame with the new value has been painted. It exits
with 1 if more than one move in twenty takes over 50 ms.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from netspec.designer.server import serving

ROOT = Path(__file__).parents[1]
MOVES, GOAL = 200, 50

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


def main() -> None:
    with serving(ROOT / "specs/car/car.toml") as url, sync_playwright() as driver:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.wait_for_selector("body[aria-busy=false]")
        stage = page.locator("#stage")
        stage.get_by_role("button", name="unsafe to reject").press("Enter")
        shown = stage.get_by_role("button", name="reject", exact=True).locator(".badge").element_handle()
        slowest = 0.0
        for name, values in (("safety", [0, 2]), ("Drag the weight", [-8, 8])):
            slider = page.get_by_role("slider", name=name).element_handle()
            times = page.evaluate(MEASURE, [slider, shown, values * (MOVES // 2)])
            median, high, most = np.percentile(times, [50, 95, 100])
            print(
                f"{name}: median {median:.1f} ms, 95% {high:.1f} ms, slowest {most:.1f} ms, of {MOVES} moves"
            )
            slowest = max(slowest, high)
        browser.close()
    sys.exit(int(slowest > GOAL))


if __name__ == "__main__":
    main()
