"""JupyterLab and Chromium on this machine, driven as a person would drive them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import nbformat
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("AGENTNB_TEST_CHROMIUM") or shutil.which("chromium")
_LAB_PYTHON = os.environ.get("AGENTNB_TEST_LAB_PYTHON", sys.executable)  # to try other versions
IS_NOTEBOOK_7 = os.environ.get("AGENTNB_TEST_FRONTEND") == "notebook"  # in place of JupyterLab
_NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_LAB_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every output is drawn
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
_NOTEBOOK = "window.jupyterapp?.shell.currentWidget"  # JavaScript for the open notebook
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 60


class Lab(NamedTuple):
    """A running JupyterLab server."""

    address: str
    token: str
    folder: Path


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_NO_BACKGROUND_TRAFFIC)
        yield browser
        browser.close()


@contextmanager
def jupyterlab(folder):
    """Serve a folder on loopback, with settings of its own, and give the `Lab`."""
    for plugin, settings in _LAB_SETTINGS.items():
        file = folder / ".settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    environment = os.environ | {
        "JUPYTERLAB_SETTINGS_DIR": str(folder / ".settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(folder / ".workspaces"),
        "JUPYTER_DATA_DIR": str(folder / ".data"),
        "PATH": os.pathsep.join([str(Path(_LAB_PYTHON).parent), os.environ["PATH"]]),
    }
    port = _free_port()
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [_LAB_PYTHON, "-m", "notebook" if IS_NOTEBOOK_7 else "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(_POLL_SECONDS)
        yield Lab(f"http://127.0.0.1:{port}", token, folder)
    finally:
        server.terminate()
        server.wait()


@contextmanager
def voila(notebook_file):
    """Serve one notebook with Voilà on loopback, and give its address."""
    port = _free_port()
    options = ["--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
    command = [sys.executable, "-m", "voila", notebook_file.name, *options]
    server = subprocess.Popen(command, cwd=notebook_file.parent, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(_POLL_SECONDS)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def scratch_notebook(cells, **options):
    """Give a `Notebook` with a server, a browser and a temporary folder of its own."""
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyterlab(Path(folder)) as lab,
        chromium() as browser,
    ):
        yield Notebook(browser, lab, cells, **options)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Notebook:
    """A new notebook, open in a page. `errors` collects the page's uncaught exceptions."""

    def __init__(self, browser, lab, cells, width=1180, height=2400, scale=1):
        self.file = lab.folder / f"{secrets.token_hex(4)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        code_cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        notebook = nbformat.v4.new_notebook(cells=code_cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.file)

        viewport = {"width": width, "height": height}
        self.page = browser.new_page(viewport=viewport, device_scale_factor=scale)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        self.page.on("dialog", lambda dialog: dialog.accept())
        route = "notebooks" if IS_NOTEBOOK_7 else f"lab/workspaces/{self.file.stem}/tree"
        self._address = f"{lab.address}/{route}/{self.file.name}?token={lab.token}"
        self.load()

    def load(self):
        """Load the page, or reload it, and wait for the kernel."""
        self.page.goto(self._address)
        is_idle = f"{_NOTEBOOK}?.sessionContext?.session?.kernel?.status == 'idle'"
        self.page.wait_for_function(is_idle, timeout=1000 * _PATIENCE_SECONDS)
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def command(self, name, **args):
        """Run one of JupyterLab's commands, and wait for it."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, args])

    def run_all(self):
        self.command("notebook:run-all-cells")
        return self

    def select(self, index):
        self.page.evaluate(f"({_NOTEBOOK}).content.activeCellIndex = {index}")

    def start(self, index):
        """Run one cell, without waiting for it."""
        self.select(index)
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")

    def output(self, index):
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(index).locator(".jp-OutputArea")

    def view(self, index):
        """The live views in a cell's output."""
        return self.output(index).locator(".anb-live")

    def python(self, expression):
        """Evaluate an expression in the kernel, and give its value by way of JSON."""
        script = f"""async (expression) => {{
            const request = {{code: "", silent: true, user_expressions: {{value: expression}}}};
            const kernel = {_NOTEBOOK}.sessionContext.session.kernel;
            const reply = await kernel.requestExecute(request).done;
            return reply.content.user_expressions.value;
        }}"""
        # The kernel sends back a repr, and that of hexadecimal text has nothing to unescape.
        as_hex = f"__import__('json').dumps({expression}).encode().hex()"
        value = self.page.evaluate(script, as_hex)
        assert value["status"] == "ok", value.get("evalue")
        return json.loads(bytes.fromhex(value["data"]["text/plain"].strip("'")))

    def wait_until(self, expression):
        """Wait for an expression to be true in the kernel, which can lag behind the page."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.python(expression):
            assert time.monotonic() < deadline, f"Still false: {expression}"
            self.page.wait_for_timeout(1000 * _POLL_SECONDS)

    def save(self):
        """Save the notebook, and give what is then in its file."""
        self.page.evaluate(f"{_NOTEBOOK}.context.save()")
        return nbformat.read(self.file, as_version=4)

    def restart_kernel(self):
        self.page.evaluate(f"{_NOTEBOOK}.sessionContext.restartKernel()")

    def use_dark_theme(self):
        self.command("apputils:change-theme", theme="JupyterLab Dark")
        self.page.wait_for_selector("body[data-jp-theme-light=false]", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def close(self):
        self.page.evaluate(f"{_NOTEBOOK}.sessionContext.shutdown()")
        self.page.close()
