"""Take the picture of the live page, on the synthetic demo: python maps/live_page.py"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

SETTLED = "#results[data-plan][aria-busy=false]"


def photograph(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 1170})
        page.goto(address)
        page.click("#demo")
        page.locator(SETTLED).wait_for(timeout=0)
        page.click("[data-scale='0.7']")
        page.locator(SETTLED).wait_for()
        page.screenshot(path=Path(__file__).with_name("live-page.png"))


if __name__ == "__main__":
    with TemporaryDirectory() as work:
        command = [sys.executable, "-m", "spatial_dtr", "serve", "--no-browser", "--work", work]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                photograph(server.stdout.readline())
            finally:
                server.terminate()
