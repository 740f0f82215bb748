"""Finding a slip by trying to undo it.

If one small edit of the student's code makes the whole check pass, that edit shows what the mistake
was and where it is. The edits are tried on a copy, and the student is told only where to look.
"""

import ast
import contextlib
import functools
import gc
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_lib.classroom.advice.edits import edits_of, rearrangements, rewritings
from course_lib.classroom.answers import CellLog, bound_names
from course_lib.classroom.tester import protected
from course_lib.classroom.time_limit import TimeIsUp, time_limit

SECONDS = 3.0
# Code that names these is not run again: it may write to a file that is open already.
ACTS_OUTSIDE = re.compile(
    r"open|input|get_ipython|Path|connect|memmap|logging|getLogger|(save|write|to_).*"
)
# Whatever the code is called, Python announces these before it does them.
AUDITED = re.compile(r"(os|shutil|subprocess|socket|sqlite3|_thread)\.(?!listdir|scandir)")
_IS_SEARCHING = ContextVar("is searching", default=False)


@dataclass(frozen=True)
class Repair:
    label: str
    advice: str
    line: str


def find_repair(
    log: CellLog,
    names: Sequence[str],
    namespace: Mapping[str, Any],
    passes: Callable[[dict[str, Any]], bool],
    is_credible: Callable[[int, str], bool],
) -> Repair | None:
    """The likeliest edit of the cell of `names` after which it `passes`, if one is found.

    Only edits whose rank and label `is_credible` are tried.
    """
    source = log.bindings[names[0]].source
    try:
        tree = _needed(ast.parse(source), names)
        mentioned = _mentioned(tree, log)
    except SyntaxError:
        return None
    if any(map(ACTS_OUTSIDE.fullmatch, mentioned)):
        return None
    _guard_files()

    def works(candidate: ast.Module, seconds: float) -> bool:
        copies = {name: protected(namespace[name]) for name in mentioned & namespace.keys()}
        trial = {**namespace, **copies, "__np": np}
        with (
            _gc_paused(),
            contextlib.suppress(Exception, SystemExit, TimeIsUp),
            time_limit(seconds),
        ):
            code = compile(ast.fix_missing_locations(candidate), "<cell edited>", "exec")
            context = copy_context()
            context.run(_IS_SEARCHING.set, True)
            context.run(exec, code, trial)
            return context.run(passes, trial)
        return False

    started = time.process_time()
    if works(tree, SECONDS / 4):  # Then the fault is not in this text.
        return None
    # An edit may well make a loop endless, and a right answer meets more inputs than a wrong one.
    patience = min(0.05 + 10 * (time.process_time() - started), SECONDS / 3)
    for repair, candidate in _candidates(tree, source, names, namespace, is_credible):
        if works(candidate, patience):
            return repair()
        if time.process_time() - started > SECONDS:
            break
    return None


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """In a large notebook, one garbage collection can take longer than an edit may run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _mentioned(tree: ast.AST, log: CellLog) -> set[str]:
    """The names in this code, and in the code of other cells that it rests on."""
    found, trees = set[str](), [tree]
    for tree in trees:
        fresh = {getattr(n, "id", getattr(n, "attr", "")) for n in ast.walk(tree)} - found
        found |= fresh
        trees += [_needed(ast.parse(log.bindings[n].source), [n]) for n in fresh & {*log.bindings}]
    return found


@functools.cache
def _guard_files() -> None:
    """A hook cannot be removed. So there is one, and it refuses only during a search."""

    def refuse(event: str, args: tuple[Any, ...]) -> None:
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if _IS_SEARCHING.get() and (writes or AUDITED.match(event)):
            raise PermissionError(event)

    sys.addaudithook(refuse)


def _needed(tree: ast.Module, names: Sequence[str]) -> ast.Module:
    """The statements that the answers rest on, without the student's own trials and prints."""
    wanted = set(names)
    kept: set[ast.stmt] = set()
    sets = {s: bound_names(ast.unparse(s)).keys() | _changed(s) for s in tree.body}
    while fresh := {s for s in tree.body if sets[s] & wanted} - kept:
        kept |= fresh
        wanted |= {n.id for s in fresh for n in ast.walk(s) if isinstance(n, ast.Name)}
    return ast.Module([s for s in tree.body if s in kept], [])


def _changed(statement: ast.stmt) -> set[str]:
    """The names whose contents a statement may change, as `a[0] = 1` and `a.append(1)` do."""
    if isinstance(statement, ast.FunctionDef):
        return set()
    nodes = list(ast.walk(statement))
    owners = [n.value for n in nodes if isinstance(n, ast.Subscript) and type(n.ctx) is ast.Store]
    owners += [
        n.value
        for n in nodes
        if getattr(n, "attr", "") in ("append", "extend", "sort") and isinstance(n, ast.Attribute)
    ]
    return {owner.id for owner in owners if isinstance(owner, ast.Name)}


def _candidates(
    tree: ast.Module,
    source: str,
    names: Sequence[str],
    namespace: Mapping[str, Any],
    is_credible: Callable[[int, str], bool],
) -> Iterator[tuple[Callable[[], Repair], ast.Module]]:
    """Each edited tree, likeliest first. The one tree is changed in place, and changed back."""

    def repair(node: Any, label: str, advice: str) -> Repair:
        text = " ".join((ast.get_source_segment(source, node) or "").split())
        return Repair(
            label, advice.replace("{}", text), source.split("\n")[node.lineno - 1].strip()
        )

    for pattern, label, advice, text in rewritings(source):
        lines = [line for line in source.split("\n") if re.search(pattern, line.partition("#")[0])]
        if lines:
            rewritten = _needed(ast.parse(text), names)
            yield functools.partial(Repair, label, advice, lines[0].strip()), rewritten

    changes: list[tuple[int, ast.AST, str, Any, tuple[ast.AST, str, str]]] = []
    for statement in tree.body:
        variables = _variables(
            statement if isinstance(statement, ast.FunctionDef) else tree, namespace
        )
        for owner, field, value in _places(ast.Module([statement], [])):
            if isinstance(owner, ast.Module):
                owner, value = tree, tree.body
            for i, node in enumerate(value if isinstance(value, list) else [value]):
                if not isinstance(node, ast.expr | ast.stmt) or (
                    owner is tree and node is not statement
                ):
                    continue
                if isinstance(node, ast.Name) and node.id not in variables:
                    continue
                for rank, label, advice, new in edits_of(node, variables):
                    changed = [*value[:i], new, *value[i + 1 :]] if isinstance(value, list) else new
                    changes.append((rank, owner, field, changed, (node, label, advice)))
            if field in ("body", "orelse") and isinstance(value, list) and owner is not tree:
                for node, label, advice, block in rearrangements(value):
                    changes.append((2, owner, field, block, (node, label, advice)))
    for rank, owner, field, changed, told in sorted(changes, key=lambda change: change[0]):
        if not is_credible(rank, told[1]):
            continue
        original = getattr(owner, field)
        setattr(owner, field, changed)
        yield functools.partial(repair, *told), tree
        setattr(owner, field, original)


def _places(tree: ast.AST) -> Iterator[tuple[ast.AST, str, Any]]:
    for owner in ast.walk(tree):
        for field, value in ast.iter_fields(owner):
            if field != "func":
                yield owner, field, value


def _variables(scope: ast.AST, namespace: Mapping[str, Any]) -> list[str]:
    """The names that stand for quantities: not modules, functions or the problem."""
    nodes = list(ast.walk(scope))
    own = {n.arg for n in nodes if isinstance(n, ast.arg)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    read = {n.id for n in nodes if isinstance(n, ast.Name)} & namespace.keys()
    outer = {name for name in read if np.isscalar(namespace[name]) or hasattr(namespace[name], "T")}
    called = {ast.unparse(n.func) for n in nodes if isinstance(n, ast.Call)}
    return sorted((own | outer) - called - {"problem", "_"})
