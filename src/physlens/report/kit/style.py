"""How every figure looks, and how it is saved. Series differ in marker and dash as well as in colour."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from itertools import chain
from math import ceil
from os.path import commonprefix
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

WIDTH = 7.0  # inches: both columns of a paper
CHARACTERS_ACROSS = 110
INK, GREY, PALE = "#1d232a", "#66707a", "#f0f2f4"
RC = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.labelsize": 8,
    "figure.dpi": 180,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": "#dde1e5",
    "grid.linewidth": 0.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.2,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "ps.fonttype": 42,  # the PDF backend reads this too, and would embed the font a second time for κ or −
}


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: Any = "-"
    markerfacecolor: str | None = None

    def hollow(self) -> "Look":
        return self._replace(markerfacecolor="white")


# Okabe and Ito's colours.
LOOKS = (
    Look("#0072b2", "o"),
    Look("#d55e00", "s", "--"),
    Look("#009e73", "^", "-."),
    Look("#cc79a7", "v", ":"),
    Look("#e69f00", "P", (0, (6, 1.5))),
    Look("#56b4e9", "X", (0, (3, 1, 1, 1, 1, 1))),
)
PEOPLE = Look(INK, "D")
STANDIN = PEOPLE.hollow()
KEY_AND_COIN = Look(GREY, "*", (0, (1, 1))), Look(GREY, "o", (0, (4, 3))).hollow()


class Chart(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    """Whatever the user's matplotlibrc says. A glyph that the font lacks is drawn as a box."""
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(titles: list[str], height: float, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A grid with no spare panel, as even as `columns` allows. `height` is each panel's, in inches."""
    rows = ceil(len(titles) / columns)
    columns = ceil(len(titles) / rows)
    figure = Figure(figsize=(WIDTH, rows * (height + 0.55) + 0.3))
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(rows, columns)
    width = (80, 40, 21, 16)[columns - 1]
    axes = [figure.add_subplot(grid[place]) for place in range(len(titles))]
    for panel, title in zip(axes, shortened(titles, 2 * width).values(), strict=True):
        panel.set_title(fill(title, width))
    return figure, axes


def label_rows(axes: list[Axes], labels: list[str]) -> None:
    """Named rows from the top down, in stripes that lead the eye across the panels."""
    lines = [label.split("\n", 1) for label in labels]
    short = shortened(chain(*lines), 32)
    for panel in axes:
        panel.set_ylim(len(labels) - 0.5, -0.5)
        first = panel.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        shown = ["\n".join(short[line] for line in label) for label in lines] if first else []
        panel.set_yticks(range(len(shown)), shown)
        panel.tick_params(axis="y", length=0)
        panel.spines["left"].set_visible(False)
        for row in range(0, len(labels), 2):
            panel.axhspan(row - 0.5, row + 0.5, color=PALE, linewidth=0, zorder=0, in_layout=False)


def add_legend(figure: Figure, looks: Mapping[str, Look]) -> None:
    labels = list(shortened(looks, 46).values())
    handles = [Line2D([], [], **look._asdict()) for look in looks.values()]
    rows = ceil(len(labels) / (CHARACTERS_ACROSS // (max(map(len, labels)) + 8)))
    figure.set_figheight(figure.get_figheight() + 0.18 * rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=ceil(len(labels) / rows))


def shortened(texts: Iterable[str], width: int) -> dict[str, str]:
    """Each cut in the middle. Those that would then look alike keep the part where they first differ."""
    whole = {text: " ".join(text.split()) for text in texts}
    alike: dict[str, set[str]] = {}
    for line in whole.values():
        cut = line if len(line) <= width else f"{line[: width // 2 - 1]}…{line[-(width // 2) :]}"
        alike.setdefault(cut, set()).add(line)
    short = {line: cut for cut, lines in alike.items() for line in lines}
    for lines in (lines for lines in alike.values() if len(lines) > 1):
        start = len(commonprefix(list(lines))) - 3  # noqa: RUF071 (names, not paths)
        tails = {line: f"{line[:4]}…{line[start:]}" for line in lines}
        cuts = shortened(tails.values(), width)
        short |= {line: cuts[tail] for line, tail in tails.items()}
    return {text: short[line] for text, line in whole.items()}


def files_of(figure: Figure, simulated: bool) -> dict[str, bytes]:
    """By their endings."""
    FigureCanvasAgg(figure)  # one that was sent to another process has lost its own
    lay_out(figure, simulated)
    files = {}
    for kind, details in {"png": None, "pdf": {"CreationDate": None}}.items():
        figure.savefig(content := BytesIO(), format=kind, metadata=details)
        files[kind] = content.getvalue()
    return files


def lay_out(figure: Figure, simulated: bool) -> None:
    """Once, and not again for each file."""
    inch = 1 / figure.get_figheight()
    margin = 0.14 * inch if simulated and not figure.get_supxlabel() else 0
    if simulated:
        figure.text(0.995, 0.03 * inch, "Simulated data", ha="right", va="bottom", color=GREY)
    ConstrainedLayoutEngine(w_pad=0.06, rect=(0, margin, 1, 1 - margin)).execute(figure)
