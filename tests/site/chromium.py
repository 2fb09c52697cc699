"""The system's Chromium, headless, with its own background traffic turned off."""

import os
import shutil
from contextlib import contextmanager

from tests.engines.base import EngineUnavailableError

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = os.environ.get("CROSSDOCK_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        raise EngineUnavailableError("install Chromium, or set CROSSDOCK_TEST_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)
