"""What came of the last grading's runs, so that only a job with changed inputs runs again.

A run is found by a digest of all that it depends on. The digest is keyed with a secret that stays
in the instructor's own folder, so a file that came with a submission is never taken for a run.
"""

import contextlib
import hashlib
import hmac
import json
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from course_tools.grading.judging.job import Job
from course_tools.grading.scoring.conditions import Conditions
from course_tools.grading.scoring.sandbox import PACKAGE
from course_tools.grading.scoring.supervisor import Record, Stop


class StoredRuns:
    def __init__(self, file: Path, conditions: Conditions, sandbox: bool) -> None:
        self._earlier: dict[str, Any] = {}
        self._current: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._earlier = dict(json.loads(file.read_bytes()))
        limits = [float(conditions.seconds), conditions.megabytes, sandbox]
        self._setting = hmac.new(_secret(), json.dumps(limits).encode(), "sha256")
        for folder in (PACKAGE, PACKAGE.with_name("course_tools"), *conditions.data):
            self._setting.update(json.dumps(list(_contents(folder))).encode())
        self._setting.update(json.dumps([sys.version, *_installed()]).encode())

    def key(self, job: Job) -> str:
        digest = self._setting.copy()
        digest.update(job.to_json())
        return digest.hexdigest()

    def find(self, key: str) -> Record | None:
        with contextlib.suppress(LookupError, TypeError, AttributeError):
            return Record.from_json(self._earlier[key])
        return None

    def keep(self, key: str, record: Record) -> None:
        # A machine that runs short of memory or disk may end a run, so that is tried again.
        if {Stop.CRASH, Stop.DISK}.isdisjoint(record.stops.values()):
            self._current[key] = record.to_json()

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(self._current), encoding="utf-8")


def _secret() -> bytes:
    """If it cannot be saved, each grading has a new one, and runs everything."""
    path, secret = user_state_path("optimization-course") / "grading.key", secrets.token_bytes()
    with contextlib.suppress(OSError):
        if path.is_file() and len(saved := path.read_bytes()) == len(secret):
            return saved
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(secret)
    return secret


def _contents(root: Path) -> Iterator[tuple[str, str]]:
    folders = os.walk(root, followlinks=True)
    walked = (Path(folder, name) for folder, _, names in folders for name in names)
    for path in [root] if root.is_file() else sorted(walked):
        name = path.relative_to(root.parent)
        if path.is_file() and {"__pycache__", "_course"}.isdisjoint(name.parts):
            with path.open("rb") as file:
                yield str(name), hashlib.file_digest(file, "sha256").hexdigest()


def _installed() -> list[str]:
    """Each package's name and version. Installing a missing one may fix a submission."""
    folders = [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    return sorted(p.name for f in folders for p in f.glob("*") if p.name != "__pycache__")
