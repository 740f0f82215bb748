"""Real JupyterLab in a real browser, on loopback. The explorer benchmark uses this too."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jupyter_server.serverapp import list_running_servers
from nbformat import NotebookNode
from playwright.sync_api import Locator, Page, sync_playwright

SECONDS_TO_START = 90
SECONDS_TO_RUN = 400
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def find_chromium() -> str | None:
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def browser_page(width: int = 1300, height: int = 1000) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * SECONDS_TO_START)
        yield page
        browser.close()


@contextmanager
def started_course(folder: Path, command: Sequence[str] = ()) -> Iterator[str]:
    """Run `course start` on folder/my course, with none of the user's settings. Give its URL."""
    token = secrets.token_hex()
    command = command or [str(shutil.which("course", path=Path(sys.executable).parent))]
    options = ["--no-browser", "--ip", "127.0.0.1", "--port", "0", "--expose-app-in-browser"]
    settings = {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
        # As when the environment was not activated.
        "PATH": os.pathsep.join(
            p for p in os.get_exec_path() if not shutil.which("course", path=p)
        ),
    }
    log = folder / "lab.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [*command, "start", str(folder / "my course"), *options],
            env=os.environ | settings,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        while not (port := _listening_port(folder / "runtime")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(log.read_text(encoding="utf-8", errors="replace"))
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/?token={token}"
    finally:
        server.terminate()
        server.wait(SECONDS_TO_START)


def _listening_port(runtime: Path) -> int | None:
    """Jupyter announces its address before it listens, so only a connection proves it ready."""
    for server in list_running_servers(str(runtime)):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", server["port"])) == 0:
                return server["port"]
    return None


def enter(page: Page, url: str) -> None:
    """Wait for the welcome notebook, which would otherwise open on top of the next one."""
    page.goto(url)
    page.get_by_role("heading", name="Welcome").first.wait_for()


def open_notebook(page: Page, path: str) -> None:
    """Open a notebook, and wait for its kernel."""
    page.wait_for_function("window.jupyterapp !== undefined")
    page.evaluate(
        """async path => {
            const app = window.jupyterapp;
            await app.restored;
            const panel = await app.commands.execute("docmanager:open", {path});
            await panel.context.ready;
            await panel.sessionContext.ready;
            await panel.sessionContext.session.kernel.info;
            app.shell.activateById(panel.id);
            await new Promise(done => setTimeout(done, 500));
        }""",
        path,
    )


def give_command(page: Page, name: str) -> None:
    """Give one of JupyterLab's commands, and wait for its end."""
    page.evaluate(
        """async ([name, seconds]) => {
            await Promise.race([
                window.jupyterapp.commands.execute(name),
                new Promise((_, fail) => setTimeout(fail, 1000 * seconds, "no end to " + name)),
            ]);
        }""",
        [name, SECONDS_TO_RUN],
    )


def restart_kernel(page: Page) -> None:
    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


def run_all(page: Page, path: str) -> None:
    open_notebook(page, path)
    give_command(page, "notebook:run-all-cells")


def go_to_cell(page: Page, cell_id: str) -> Locator:
    """Select a cell and scroll to it: JupyterLab keeps only the cells in view on the page."""
    page.evaluate(
        """async id => {
            const notebook = window.jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findIndex(cell => cell.model.id === id);
            if (index < 0) throw new Error("no cell " + id);
            notebook.deselectAll();
            notebook.activeCellIndex = index;
            await notebook.scrollToItem(index, "end");
        }""",
        cell_id,
    )
    return page.locator(".jp-Cell.jp-mod-active:visible")


def type_into(page: Page, cell_id: str, source: str) -> None:
    """Replace a cell's text."""
    go_to_cell(page, cell_id)
    page.evaluate(
        """source => {
            const notebook = window.jupyterapp.shell.currentWidget.content;
            notebook.activeCell.model.sharedModel.setSource(source);
        }""",
        source,
    )


def run_cell(page: Page, cell_id: str) -> Locator:
    """Run one cell, and give its outputs."""
    go_to_cell(page, cell_id)
    give_command(page, "notebook:run-cell")
    return go_to_cell(page, cell_id).locator(".jp-OutputArea")


def explorer_ids(notebook: NotebookNode) -> list[str]:
    return [
        cell.id
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.get("data", {}).get("text/plain", "").startswith("Interactive figure")
    ]
