"""The small edits that undo a slip of the pen, as changes to a syntax tree."""

import ast
import copy
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from course_lib.classroom.advice.errors import CARET

Node = TypeVar("Node", bound=ast.AST)


class Edit(NamedTuple):
    """What to put in a node's place. The advice says where to look, and not what to write."""

    rank: int  # the commonest slips have the lowest, and are tried first
    label: str
    advice: str  # {} stands for the node's own text
    new: ast.AST


SIGN = "sign", "A sign is wrong in `{}`."
UPSIDE_DOWN = "reciprocal", "`{}` multiplies where it should divide, or the reverse."
PRODUCT = "* for @", "`{}` is the wrong kind of product. `*` works by entries, and `@` sums."
OUTER = (
    "inner for outer product",
    "`{}` should be a matrix. On vectors `.T` does nothing: see np.outer.",
)
TRANSPOSE = "transpose", "A transpose is missing, or is one too many, at `{}`."
ORDER = "swapped pair", "Two parts of `{}` are in the wrong order."
OFF_BY_ONE = "off by one", "`{}` is off by one."
FACTOR = "factor", "A constant factor is missing, or is one too many, at `{}`."
BRACKETS = "brackets", "Brackets are missing or misplaced in `{}`."
POWER = "power", "A square or a square root is missing, or is one too many, at `{}`."
COMPARISON = "comparison", "The comparison `{}` is the wrong way round."
BOUNDARY = "boundary", "`{}` decides wrongly when its two sides are equal."

OPERATORS: dict[type, list[tuple[type, tuple[str, str]]]] = {
    ast.Add: [(ast.Sub, SIGN)],
    ast.Sub: [(ast.Add, SIGN)],
    ast.Mult: [
        (ast.MatMult, PRODUCT),
        (ast.Div, UPSIDE_DOWN),
        (ast.Pow, ("* for **", "`{}` is a product, and should be a power.")),
    ],
    ast.MatMult: [(ast.Mult, PRODUCT)],
    ast.Div: [
        (ast.Mult, UPSIDE_DOWN),
        (ast.FloorDiv, ("/ for //", "`{}` should be a whole number.")),
    ],
    ast.FloorDiv: [(ast.Div, ("// for /", "`{}` rounds down, and should not."))],
}
COMPARISONS: dict[type, list[tuple[type, tuple[str, str]]]] = {
    ast.Lt: [(ast.LtE, BOUNDARY), (ast.Gt, COMPARISON), (ast.GtE, COMPARISON)],
    ast.LtE: [(ast.Lt, BOUNDARY), (ast.GtE, COMPARISON), (ast.Gt, COMPARISON)],
    ast.Gt: [(ast.GtE, BOUNDARY), (ast.Lt, COMPARISON), (ast.LtE, COMPARISON)],
    ast.GtE: [(ast.Gt, BOUNDARY), (ast.LtE, COMPARISON), (ast.Lt, COMPARISON)],
    ast.Eq: [(ast.NotEq, COMPARISON)],
    ast.NotEq: [(ast.Eq, COMPARISON)],
}
LOOKALIKES = [
    {"max", "min"},
    {"maximum", "minimum"},
    {"Max", "Min"},
    {"argmax", "argmin"},
    {"sum", "mean"},
    {"sum", "cumsum"},
    {"sum", "max"},
    {"any", "all"},
    {"floor", "ceil", "round"},
    {"sin", "cos"},
    {"log", "log10", "log2", "exp"},
    {"zeros", "ones"},
    {"zeros_like", "ones_like"},
    {"expit", "logit"},
    {"dot", "outer"},
    {"std", "var"},
    {"f", "grad"},
]


def edits_of(node: ast.AST, variables: Sequence[str]) -> Iterator[Edit]:
    """Every edit of this one node. `variables` are the names that could stand in it."""
    if isinstance(node, ast.BinOp | ast.AugAssign):
        for operator, slip in OPERATORS.get(type(node.op), ()):
            yield Edit(0, *slip, _with(node, op=operator()))
    if isinstance(node, ast.BinOp):
        yield from _of_operation(node)
    elif isinstance(node, ast.Call):
        yield from _of_call(node)
    elif isinstance(node, ast.stmt):
        yield from _of_statement(node)
        yield from _of_destination(node, variables)
    else:
        yield from _of_small_part(node, variables)
    if _is_quantity(node):
        yield from _around(node, variables)


def _of_operation(node: ast.BinOp) -> Iterator[Edit]:
    left, right, op = node.left, node.right, node.op
    swapped = _with(node, left=right, right=left)
    if isinstance(op, ast.Div):
        yield Edit(0, "reciprocal", "The fraction `{}` is upside down.", swapped)
    if isinstance(op, ast.Sub):
        yield Edit(0, "sign", "The difference `{}` is the wrong way round.", swapped)
    if isinstance(op, ast.MatMult):
        yield Edit(1, *ORDER, swapped)
        for name in sorted({*re.findall(r"\b(\w+)\.T\b", ast.unparse(node))}):
            advice = f"`{name}` and `{name}.T` have changed places in `{{}}`."
            transposed = _filled("A.T", ast.Name(name, ast.Load()))  # and .T.T cancels
            yield Edit(1, "transpose", advice, _replaced(node, {name: transposed}))
    if isinstance(op, ast.MatMult | ast.Mult):
        yield Edit(1, *OUTER, _filled("__np.outer(A, B)", left, right))
    if isinstance(left, ast.BinOp):
        yield Edit(1, *BRACKETS, ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right)))
    if isinstance(right, ast.BinOp):
        yield Edit(1, *BRACKETS, ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right))
    if isinstance(op, ast.Pow):
        yield Edit(2, *POWER, left)
    elif isinstance(op, ast.Add | ast.Sub):
        for kept, dropped in ((left, right), (right, left)):
            slip = (
                OFF_BY_ONE
                if ast.unparse(dropped) == "1"
                else ("extra term", "`{}` has a term too many.")
            )
            yield Edit(2, *slip, kept)
    else:
        for kept in (left, right):
            yield Edit(2, "extra factor", "`{}` has a factor too many.", kept)


def _of_call(node: ast.Call) -> Iterator[Edit]:
    name = getattr(node.func, "attr", getattr(node.func, "id", ""))
    field = "attr" if isinstance(node.func, ast.Attribute) else "id"
    for other in sorted(
        {other for group in LOOKALIKES if name in group for other in group} - {name}
    ):
        advice = f"`{name}` is the wrong function in `{{}}`."
        yield Edit(
            1, "wrong function", advice, _with(node, func=_with(node.func, **{field: other}))
        )
    if name in ("sum", "mean", "max", "min", "norm", "cumsum", "argmax", "argmin", "softmax"):
        others = [keyword for keyword in node.keywords if keyword.arg != "axis"]
        for axis in (0, 1, None):
            keywords = [*others, ast.keyword("axis", ast.Constant(axis))]
            yield Edit(
                0, "axis", "`{}` works along the wrong axis.", _with(node, keywords=keywords)
            )
        keywords = [*node.keywords, ast.keyword("keepdims", ast.Constant(True))]
        advice = "`{}` loses an axis, so it lines up with the wrong entries. See `keepdims`."
        yield Edit(1, "axis", advice, _with(node, keywords=keywords))
    for i in range(len(node.args) - 1):
        yield Edit(2, *ORDER, _with(node, args=_swap(node.args, i)))
    if name == "range":
        for i, bound in enumerate(node.args):
            for template in ("A + 1", "A - 1"):
                args = [*node.args[:i], _filled(template, bound), *node.args[i + 1 :]]
                advice = "`{}` counts a step too many or too few."
                yield Edit(0, "off by one", advice, _with(node, args=args))
    if node.args and name not in ("range", "print"):
        slip = (
            POWER if name == "sqrt" else ("extra function", f"`{name}` does not belong in `{{}}`.")
        )
        yield Edit(2, *slip, node.args[0])


def _of_statement(node: ast.stmt) -> Iterator[Edit]:
    match node:
        case ast.AugAssign(target, op, value):
            advice = "`{}` changes an array in place, and another name shares that array."
            fresh = ast.BinOp(_filled(ast.unparse(target)), op, value)
            yield Edit(1, "shared array", advice, ast.Assign([target], fresh))
            advice = "`{}` builds on the old value, and should replace it."
            yield Edit(2, "+= for =", advice, ast.Assign([target], value))
        case ast.Assign([target], value) if isinstance(target, ast.Name | ast.Subscript):
            advice = "`{}` forgets the old value, and should build on it."
            yield Edit(
                2,
                "= for +=",
                advice,
                ast.Assign([target], ast.BinOp(_filled(ast.unparse(target)), ast.Add(), value)),
            )
            if isinstance(value, ast.Name):
                advice = "`{}` gives the same array a second name. It makes no copy."
                yield Edit(1, "shared array", advice, _with(node, value=_filled("A.copy()", value)))
        case ast.Expr(ast.BinOp(ast.Name(name)) as value):
            advice = "`{}` is computed, and then thrown away. Assign it."
            yield Edit(0, "not assigned", advice, ast.Assign([ast.Name(name, ast.Store())], value))
    if isinstance(node, ast.If) and not node.orelse:
        advice = "The `if` in this line acts once, and should repeat."
        yield Edit(2, "if for while", advice, ast.While(node.test, node.body, []))


def _of_destination(node: ast.stmt, variables: Sequence[str]) -> Iterator[Edit]:
    for variable in variables:
        read, written = ast.Name(variable, ast.Load()), ast.Name(variable, ast.Store())
        match node:
            case ast.Return():
                advice = "`{}` gives back the wrong quantity."
                yield Edit(1, "wrong result", advice, ast.Return(read))
            case ast.Expr(ast.Yield()):
                advice = "`{}` reports the wrong variable."
                yield Edit(1, "wrong result", advice, ast.Expr(ast.Yield(read)))
            case ast.Assign([ast.Name(name)]) if name != variable:
                advice = (
                    f"This result goes into `{name}`, and never reaches the variable that needs it."
                )
                yield Edit(2, "not assigned", advice, _with(node, targets=[*node.targets, written]))


def _of_small_part(node: ast.AST, variables: Sequence[str]) -> Iterator[Edit]:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            yield Edit(0, *SIGN, operand)
        case ast.UnaryOp(ast.Not(), operand):
            yield Edit(0, *COMPARISON, operand)
        case ast.Attribute(value, "T"):
            yield Edit(0, *TRANSPOSE, value)
        case ast.Compare(ops=[op]):
            for other, slip in COMPARISONS.get(type(op), ()):
                yield Edit(0, *slip, _with(node, ops=[other()]))
        case ast.BoolOp(op):
            other = ast.Or if isinstance(op, ast.And) else ast.And
            yield Edit(0, "and for or", "`{}` mixes up `and` and `or`.", _with(node, op=other()))
        case ast.Tuple(parts) | ast.List(parts) if len(parts) <= 4:
            for i in range(len(parts) - 1):
                yield Edit(1, *ORDER, _with(node, elts=_swap(parts, i)))
        case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
            others = {number + 1, number - 1} if number == int(number) else {1}
            for new in sorted(others | {2 * number, number / 2} - {number}):
                yield Edit(
                    3, "wrong number", "The number {} in this line is wrong.", ast.Constant(new)
                )
        case ast.Name(name, ast.Load()) if name in variables:
            for variable in (v for v in variables if v != name):
                advice = "`{}` is the wrong variable at one place in this line."
                yield Edit(4, "wrong variable", advice, ast.Name(variable, ast.Load()))


def _around(node: ast.AST, variables: Sequence[str]) -> Iterator[Edit]:
    """Edits that supply something which was left out."""
    yield Edit(1, *SIGN, _filled("-A", node))
    yield Edit(2, *TRANSPOSE, _filled("A.T", node))
    for template in ("2 * A", "A / 2"):
        yield Edit(3, *FACTOR, _filled(template, node))
    for template in ("A ** 2", "A ** 0.5"):
        yield Edit(3, *POWER, _filled(template, node))
    for template in ("A + 1", "A - 1"):
        yield Edit(
            4, "off by one", "A 1 is missing, or is one too many, at `{}`.", _filled(template, node)
        )
    yield Edit(
        4,
        "missing abs",
        "`{}` can be negative, and only its size should count.",
        _filled("abs(A)", node),
    )
    yield Edit(4, "reciprocal", "`{}` is the reciprocal of what is needed.", _filled("1 / A", node))
    for template in ("A / A.sum()", "A / __np.linalg.norm(A)"):
        yield Edit(4, "not normalized", "`{}` is not normalized.", _filled(template, node))
    for variable in variables:
        for template in ("A * B", "A / B", "A / len(B)"):
            new = _filled(template, node, ast.Name(variable, ast.Load()))
            yield Edit(5, "missing factor", "A factor or a divisor is missing at `{}`.", new)
        for template in ("A + B", "A - B"):
            new = _filled(template, node, ast.Name(variable, ast.Load()))
            yield Edit(6, "missing term", "A term is missing at `{}`.", new)


def rewritings(source: str) -> Iterator[tuple[str, str, str, str]]:
    """For slips that are made throughout a cell: a pattern, a label, the advice, the new text."""
    yield r"\^", "^ for a power", CARET, source.replace("^", "**")
    angle = r"\b(np|math)\.(sin|cos|tan)\("
    in_degrees = re.sub(angle, r"(lambda a: \1.\2(__np.radians(a)))(", source)
    yield angle, "degrees", "Angles are in radians here, and not in degrees.", in_degrees
    for first, second in (sorted(group) for group in LOOKALIKES if len(group) == 2):
        either = rf"\b({first}|{second})(?=\()"
        parts = re.split(either, source)
        if {first, second} <= {*parts[1::2]}:
            parts[1::2] = [second if part == first else first for part in parts[1::2]]
            advice = f"`{first}` and `{second}` have changed places."
            yield either, "wrong function", advice, "".join(parts)


def rearrangements(block: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str, str, list[ast.stmt]]]:
    """A statement of the block, the slip's label, the advice, and the block with it moved."""
    indented = (
        "indentation",
        "This line is inside a block that it should be outside, or the reverse.",
    )
    for i, statement in enumerate(block):
        before, after = block[:i], block[i + 1 :]
        for j in range(len(block)):
            if j not in (i, i - 1) and not isinstance(statement, ast.FunctionDef):
                rest = before + after
                advice = "This line comes too early or too late among its neighbours."
                yield statement, "order of lines", advice, [*rest[:j], statement, *rest[j:]]
        if isinstance(statement, ast.For | ast.While | ast.If):
            body = statement.body
            for j, inner in enumerate(body if len(body) > 1 else ()):
                smaller = _with(statement, body=body[:j] + body[j + 1 :])
                yield inner, *indented, [*before, inner, smaller, *after]
                if j == len(body) - 1:
                    yield inner, *indented, [*before, smaller, inner, *after]
            if after:
                yield (
                    after[0],
                    *indented,
                    [*before, _with(statement, body=[*body, after[0]]), *after[1:]],
                )
            for j, outer in enumerate(before):
                larger = _with(statement, body=[outer, *body])
                yield outer, *indented, [*before[:j], *before[j + 1 :], larger, *after]


def _is_quantity(node: ast.AST) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and isinstance(node, ast.BinOp | ast.Call | ast.Name | ast.Subscript)


def _with(node: Node, **fields: object) -> Node:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _swap(parts: list[ast.expr], i: int) -> list[ast.expr]:
    return [*parts[:i], parts[i + 1], parts[i], *parts[i + 2 :]]


def _filled(template: str, *parts: ast.AST) -> ast.expr:
    """The expression `template`, with the parts in place of A and B."""
    return _replaced(_parsed(template), dict(zip("AB", parts, strict=False)))


def _replaced(node: Any, by_name: Mapping[str, ast.AST]) -> Any:
    """A copy of an expression, with other expressions in place of these names."""
    if isinstance(node, list):
        return [_replaced(item, by_name) for item in node]
    if isinstance(node, ast.Name):
        return by_name.get(node.id, node)
    if isinstance(node, ast.expr):
        return type(node)(**{name: _replaced(v, by_name) for name, v in ast.iter_fields(node)})
    return node


@functools.lru_cache(64)
def _parsed(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body
