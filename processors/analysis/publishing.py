"""Plots and tables as a thesis takes them. Users' labels stay text in each format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import mplhep
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.base.outputs import Outputs
from processors.common.export import write_table

_COLUMN = 3.4, 2.9  # inches: one column of a journal's page
_SMALL = {
    **dict.fromkeys(["font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize"], 9),
    **{f"{axis}tick.{kind}.size": size for axis in "xy" for kind, size in (("major", 5), ("minor", 2.5))},
    **{f"{axis}tick.major.pad": 3 for axis in "xy"},
    "legend.fontsize": 8,
    "axes.linewidth": 0.8,
    "lines.markersize": 3.5,
    "font.sans-serif": ["TeX Gyre Heros", "DejaVu Sans"],
    "font.family": ["TeX Gyre Heros", "DejaVu Sans"],
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
_LATEX |= {
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "θ": r"$\theta$",
    "σ": r"$\sigma$",
    "Δ": r"$\Delta$",
    "√": r"$\surd$",
    "\n": " ",
}
_LATEX |= {"[": "{[}", "*": "{*}"} | {character: f"\\{character}" for character in "&%$#_{}"}


def latex_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the headings. It needs no package."""

    def text(cell: str) -> str:
        return "".join(_LATEX.get(character, character) for character in cell)

    lines = [" & ".join(map(text, row)) + r" \\" for row in rows]
    body = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\hline", lines[0], r"\hline", *lines[1:], r"\hline"]
    return "\n".join(
        [r"\begin{table}", r"\centering", rf"\caption{{{text(caption)}}}", *body, r"\end{tabular}", "\\end{table}\n"]
    )


def count_logarithmically(axes: Axes) -> None:
    """Labels are plain numbers, since no text is parsed as mathematics."""
    axes.set_yscale("log")
    axes.set_ylim(bottom=axes.get_ylim()[0] / 2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


class Folder:
    """Each plot or table gets files of one name, which follows from its title."""

    def __init__(self, path: Path, outputs: Outputs) -> None:
        self.path, self._outputs, self._names = path, outputs, set[str]()
        path.mkdir(exist_ok=True)

    def name_for(self, title: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:100] or "figure"
        name = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if each not in self._names)
        self._names.add(name)
        return name

    def draft(self, file: str) -> Path:
        return self._outputs.draft(self.path / file)

    def numbers(self, name: str, columns: Mapping[str, Any]) -> None:
        write_table(columns, Path(f"{name}.csv"), self.draft(f"{name}.csv"))

    def table(self, name: str, caption: str, rows: Sequence[Sequence[str]]) -> None:
        self.draft(f"{name}.tex").write_text(latex_table(caption, rows), encoding="utf-8")

    @contextmanager
    def plot(self, name: str, png: Any = None) -> Iterator[Axes]:
        """Curves with a label get a legend, above the axes, where it hides nothing."""
        with style.context([mplhep.style.ROOT, _SMALL]):
            figure = Figure(figsize=_COLUMN, layout="constrained")
            yield (axes := figure.add_subplot())
            drawn: list[Any] = [*axes.containers, *axes.patches]
            curves = [each for each in drawn if not str(each.get_label()).startswith("_child")]
            if len(labels := [str(each.get_label()) for each in curves]) > 1:
                columns = 3 if max(map(len, labels)) < 11 else 2 if max(map(len, labels)) < 22 else 1
                # A space in front, since matplotlib hides a label that starts with an underscore.
                figure.legend(
                    curves,
                    [f" {label}" for label in labels],
                    loc="outside upper center",
                    ncols=columns,
                    columnspacing=0.8,
                    handletextpad=0.2,
                )
            figure.savefig(self.draft(f"{name}.pdf"), format="pdf", metadata={"CreationDate": None})
            if png:
                figure.savefig(png, format="png", dpi=150)
