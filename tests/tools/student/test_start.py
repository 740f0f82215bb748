import json
import os
from urllib.request import ProxyHandler, build_opener

import pytest
from jupyterlab.labapp import LabApp

from course_tools.materials import WELCOME
from course_tools.sheets.handout import handout_note
from course_tools.student import update
from course_tools.student.start import start
from tests.browser.lab import started_course

SLOW_TO_LISTEN = """
import time
from jupyter_server.serverapp import ServerApp

ServerApp.start_ioloop = lambda app, start=ServerApp.start_ioloop: time.sleep(1) or start(app)
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """What JupyterLab's kernels would inherit, from a user who has set no thread count."""
    plain = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    plain.pop("PYTHONSTARTUP", None)
    monkeypatch.setattr(os, "environ", plain)
    monkeypatch.setattr(LabApp, "launch_instance", lambda options: None)
    monkeypatch.chdir(tmp_path)
    return plain


def test_the_users_own_programs_keep_their_threads(environment, tmp_path):
    start(tmp_path / "course", [])
    assert "OMP_NUM_THREADS" not in environment and "PYTHONSTARTUP" in environment


def test_a_handout_around_the_checkout_is_not_taken_for_the_copy(tmp_path, monkeypatch):
    (tmp_path / "README.md").write_text(handout_note([]), encoding="utf-8")
    (checkout := tmp_path / "course").mkdir()
    monkeypatch.chdir(checkout)
    assert update.chosen_folder(None) == tmp_path
    monkeypatch.setattr(update, "course_root", lambda: checkout)
    assert update.chosen_folder(None).name == "my-course"


def serves_the_welcome_notebook(url):
    listing = url.replace("/?", f"/api/contents/{WELCOME}?content=0&")
    with build_opener(ProxyHandler({})).open(listing) as response:
        return json.load(response)["path"] == WELCOME


@pytest.mark.parametrize("setting", ["ServerApp.root_dir", "NotebookApp.notebook_dir"])
def test_the_course_opens_though_the_configuration_names_another_folder(tmp_path, setting):
    for folder in ("config", "elsewhere"):
        (tmp_path / folder).mkdir()
    for app in ("server", "notebook", "lab"):
        (tmp_path / "config" / f"jupyter_{app}_config.py").write_text(
            f"c.{setting} = {str(tmp_path / 'elsewhere')!r}", encoding="utf-8"
        )
    with started_course(tmp_path) as url:
        assert serves_the_welcome_notebook(url)


def test_the_browser_tests_wait_for_a_server_that_is_slow_to_listen(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "jupyter_server_config.py").write_text(SLOW_TO_LISTEN, encoding="utf-8")
    with started_course(tmp_path) as url:
        assert serves_the_welcome_notebook(url)


def test_a_handout_opens_on_its_note_with_the_courses_settings(environment, tmp_path, monkeypatch):
    launches = []
    monkeypatch.setattr(LabApp, "launch_instance", launches.append)
    (tmp_path / "README.md").write_text(handout_note([]), encoding="utf-8")
    start(tmp_path, [])
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]
    assert "--LabApp.default_url=/lab/tree/README.md" in launches[0]
    assert any("lab_settings" in option for option in launches[0])
