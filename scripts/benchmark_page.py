"""Times the HTML page of 5,000 steps in Chromium, and with --picture makes docs/order.png.

.venv/bin/python scripts/benchmark_page.py [--picture]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ORDINO = Path(sys.executable).with_name("ordino")
ROOT = Path(__file__).parents[1]
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def resource(name: str, *lines: str) -> str:
    return "\n".join([f'resource "terraform_data" "{name}" {{', *lines, "}\n"])


def chains(size: int, *lines: str, index: str = "") -> str:
    """Ten blocks to a chain."""
    links = (f"input = terraform_data.r{n - 1}{index}.id" * bool(n % 10) for n in range(size))
    return "".join(resource(f"r{n}", *lines, link) for n, link in enumerate(links))


SHAPES = {
    "5,000 blocks": (chains(5000), "terraform_data.r4999"),
    "10 blocks of 500": (chains(10, "count = 500", index="[count.index]"), "r9[499]"),
}


def ordino(folder: str, *arguments: str) -> None:
    subprocess.run([ORDINO, *arguments], cwd=folder, check=True, capture_output=True)


def seconds(page: Page, act: Callable[[], object]) -> float:
    start = time.perf_counter()
    act()
    page.evaluate(PAINTED)
    return time.perf_counter() - start


def measure(page: Page, label: str, text: str, query: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(text)
        ordino(folder, "order", "-html=order.html")
        opening = seconds(page, lambda: page.goto(Path(folder, "order.html").as_uri()))
        search = seconds(page, lambda: page.locator("#search").fill(query))
        enter = seconds(page, lambda: page.keyboard.press("Enter"))
    print(f"{label:18} open {opening:.2f} s   search {search:.2f} s   go there {enter:.2f} s")


def shop(version: int) -> str:
    return "".join(
        [
            resource("certificate", f"triggers_replace = {version}"),
            resource("image", f"triggers_replace = {version}"),
            resource("listener", "input = terraform_data.certificate.id"),
            resource("server", "count = 2", "triggers_replace = terraform_data.image.id"),
        ]
    )


def picture(page: Page) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(shop(1))
        ordino(folder, "apply", "-auto-approve")
        Path(folder, "main.tf").write_text(shop(2))
        facts = 'format_version = 2\n[terraform_data]\ndelete_in_use = "refused"\n'
        Path(folder, "facts.toml").write_text(facts)
        Path(folder, ".ordino.toml").write_text('facts = ["facts.toml"]\n')
        ordino(folder, "plan", "-order=terraform", "-out=tfplan")
        ordino(folder, "order", "-html=order.html", "tfplan")
        page.goto(Path(folder, "order.html").as_uri())
        page.screenshot(path=ROOT / "docs/order.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", action="store_true")
    wants_picture = parser.parse_args().picture
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 640})
        if wants_picture:
            picture(page)
        for label, shape in () if wants_picture else SHAPES.items():
            measure(page, label, *shape)


if __name__ == "__main__":
    main()
