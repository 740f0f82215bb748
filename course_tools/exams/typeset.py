"""A question's Markdown, formulas and figure, in forms that need no script and no network."""

import html
import inspect
import io
import re
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

import mistune

from course_tools.exams.questions import Plot

FORMULA = re.compile(r"(?s)(?<!\\)(\$\$?)(.+?)(?<!\\)\1")
CLOSING, TIGHT = tuple(")]}|‖⟩⌉⌋∞…⋯"), tuple("/|‖∇∂.")
# LaTeX that the converter or a browser sets badly, and a spelling that both set well.
SPELLINGS = {
    r"\{aligned\}": "{align*}",
    r"\\[lr]vert(?![a-z])": "|",
    r"\\[lr]Vert(?![a-z])": r"\\|",
    r"(\\math(?:bb|cal|frak)) +(\w)": r"\1{\2}",
    r"\\bar(?![a-z])": r"\\overline",
    r"\\arg(?![a-z])": r"\\operatorname{arg}",
    r"(?<!\\)\\\n": r"\\ ",
    r"(?<!')''(?!['^])": "^{″}",
}
_markdown = mistune.create_markdown(escape=True, plugins=["table"])


def as_html(text: str) -> str:
    """HTML in the text stays text. A formula that cannot be set raises ValueError."""
    formulas: list[str] = []

    def set_aside(match: re.Match[str]) -> str:  # Markdown would read its _ and \ as its own.
        formulas.append(mathml(match[2], "block" if match[1] == "$$" else "inline"))
        return f"\ue000{len(formulas) - 1}\ue001"

    page = str(_markdown(FORMULA.sub(set_aside, text)))
    # A line must not start with the full stop that follows a formula.
    page = re.sub(r"\(?\ue000\d+\ue001[.,;:?)]+", r'<span class="together">\g<0></span>', page)
    return re.sub("\ue000(\\d+)\ue001", lambda match: formulas[int(match[1])], page)


@lru_cache(10_000)
def mathml(latex: str, display: str) -> str:
    from latex2mathml.converter import convert_to_element  # Colab lacks it, but can practise.

    plain = latex
    for pattern, spelling in SPELLINGS.items():
        plain = re.sub(pattern, spelling, plain)
    if len(re.findall(r"(?<!\\){", plain)) != len(re.findall(r"(?<!\\)}", plain)):
        raise ValueError(f"The braces do not match in ${latex}$.")
    try:
        formula = convert_to_element(plain, display=display)
    except Exception as error:  # The converter's errors share no type.
        raise ValueError(f"The formula ${latex}$ cannot be set.") from error
    for element in formula.iter():
        if re.match(r"\\[a-zA-Z]", element.text or ""):
            raise ValueError(f"The command {element.text} is unknown, in ${latex}$.")
        element.text = html.unescape(element.text or "")
    for row in formula.iter():
        _space_as_tex(row)
    return tostring(formula, encoding="unicode")


def _space_as_tex(row: Element) -> None:
    """Left alone, a browser sets -3 like a difference, ln x as lnx, and a prime too small."""
    if row.tag == "msup" and row[1].text in ("′", "″"):
        row.tag = "mrow"
    if row.tag == "mover" and row[1].text == "^":  # or the hat would touch its letter
        row.set("accent", "false")
    if row.tag in ("msub", "msup", "msubsup"):
        for operator in (found for script in row[1:] for found in script.iter("mo")):
            operator.attrib.update(lspace="0", rspace="0")
    items = [item for item in row if item.tag != "mspace"]
    for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
        sign = item.text or ""
        if sign in ("−", "+") and (
            before is None or before.tag == "mo" and before.text not in CLOSING
        ):
            item.set("form", "prefix")
        elif item.tag == "mo" and sign in TIGHT:
            item.attrib.update(lspace="0", rspace="0")
        elif item.tag in ("mi", "mo") and re.fullmatch("[a-zA-Z]{2,}", sign):
            item.tag, is_bare = "mo", after is not None and after.tag != "mo"
            item.attrib.update(lspace="0.1em", rspace="0.17em" if is_bare else "0")


def alt_text(plot: Plot) -> str:
    return " ".join((plot.__doc__ or "The figure of this question.").split())


@lru_cache(maxsize=32)  # A paper and its solutions show the same figures.
def as_png(plot: Plot) -> bytes:
    """Black lines that differ in their dashes, since papers are printed without colour."""
    from matplotlib import style
    from matplotlib.figure import Figure

    panels = len(inspect.signature(plot).parameters)
    look = {
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.prop_cycle": "cycler(color=['black'] * 4, linestyle=['-', '--', ':', '-.'])",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.linewidth": 1.2,
        "legend.frameon": False,
        "image.cmap": "gray",
    }
    with style.context(["default", look]):
        figure = Figure(figsize=(min(6.4, 1.6 + 2.4 * panels), 2.3), layout="constrained")
        plot(*figure.subplots(1, panels, squeeze=False)[0])
        figure.savefig(png := io.BytesIO(), format="png", dpi=200)
    return png.getvalue()
