"""A results folder: report.html, summary.csv, tables/ and figures/."""

import json
import platform
import sys
import warnings
import webbrowser
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html import escape
from importlib import import_module, metadata
from itertools import chain
from pathlib import Path
from pkgutil import iter_modules
from tempfile import NamedTemporaryFile, TemporaryDirectory

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from physlens.base.files import expanded
from physlens.base.ledger import PAGE, SUMMARY, Ledger
from physlens.base.results import CAVEAT, Results
from physlens.base.tables import write_table
from physlens.base.workers import overlapped
from physlens.report import sections
from physlens.report.kit.frames import undecoded
from physlens.report.kit.latex import latex
from physlens.report.kit.run import Run
from physlens.report.kit.section import Headline, Section
from physlens.report.kit.style import Chart, files_of, house_style
from physlens.report.kit.tables import Table

PACKAGES = "physlens numpy pandas scipy scikit-learn matplotlib av torch timm transformers snakemake"


def write_report(results: Results, out: Path | str) -> None:
    """Replaces what an earlier run wrote into `out`. The numbers are saved before anything is drawn."""
    run, folder, simulated = Run(results), Ledger(expanded(out)), results.about.simulated
    tables = results.all_tables()
    summary = tables.pop("summary")

    def write_csv(name: str, table: pd.DataFrame) -> None:
        with folder.writing(f"tables/{name}.csv") as path:
            write_table(table.assign(data="simulated") if simulated else table, path)

    folder.check(*(f"tables/{name}.csv" for name in tables))
    folder.clear()
    (folder.root / "figures").mkdir(exist_ok=True)
    with folder.writing(SUMMARY) as path:
        write_table(summary, path)
    for name, table in tables.items():
        write_csv(name, table)
    findings = [note.sentence.removeprefix(f"{CAVEAT}: ") for note in results.notes if note.subject == CAVEAT]
    shown: dict[Section, list[object]] = {}
    with house_style():
        for section in all_sections():
            for block in filter(None, section.blocks(run)):
                if isinstance(block, Headline):
                    findings.append(block)
                else:
                    shown.setdefault(section, []).append(block)
        charts = [block for block in chain(*shown.values()) if isinstance(block, Chart)]
        drawn = overlapped(files_of, [(chart.figure, simulated) for chart in charts])
    pictures = {chart.name: files for chart, files in zip(charts, drawn, strict=True)}
    for blocks in shown.values():
        blocks[:] = (_saved(block, simulated, folder, pictures) for block in blocks)
    if lost := undecoded(chain(*shown.values())):
        results += Results(notes=lost)
        write_csv("notes", results.all_tables()["notes"])
    parts = {"findings": findings, "sections": shown, "notes": results.notes, "tables": tables}
    with folder.writing(PAGE) as path:
        path.write_text(_page(run, parts), "utf-8")


def show(results: Results) -> None:
    """The report's page, under the notebook's cell. Outside a notebook, a browser opens it."""
    with TemporaryDirectory() as folder:
        write_report(results, folder)
        page = Path(folder, PAGE).read_text("utf-8")
    if (ipython := sys.modules.get("IPython")) and hasattr(ipython.get_ipython(), "kernel"):
        # The frame keeps the page's styles from the notebook, and the base keeps its links in the frame.
        page = escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
        frame = f'<iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'
        import_module("IPython.display").display({"text/html": frame, "text/plain": repr(results)}, raw=True)
        return
    with NamedTemporaryFile("w", encoding="utf-8", prefix="physlens-", suffix=".html", delete=False) as file:
        file.write(page)
    if not webbrowser.open(Path(file.name).as_uri()):
        warnings.warn(f"There is no notebook and no browser here. The page is {file.name}.", stacklevel=2)


def all_sections() -> list[Section]:
    modules = [import_module(f"{sections.__name__}.{file.name}") for file in iter_modules(sections.__path__)]
    found = (value for module in modules for value in vars(module).values() if isinstance(value, Section))
    return sorted(found, key=lambda section: section.place)


def _saved(
    block: object, simulated: bool, folder: Ledger, pictures: Mapping[str, dict[str, bytes]]
) -> object:
    """Write a block's own files, and give what the page shows of it."""
    if isinstance(block, Table):
        with folder.writing(f"tables/{block.name}.tex") as path:
            path.write_text(latex(block, simulated), "utf-8")
    if isinstance(block, Chart):
        for kind, content in pictures[block.name].items():
            with folder.writing(f"figures/{block.name}.{kind}") as path:
                path.write_bytes(content)
        return {"name": block.name, "caption": block.caption, "png": pictures[block.name]["png"]}
    return block


def _page(run: Run, parts: Mapping[str, object]) -> str:
    loader = PackageLoader("physlens.report", "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["json"] = lambda value: json.dumps(value, default=str, ensure_ascii=False)
    # Only the model-human comparison has this setting, which the workflow nests and a command does not.
    level = next((value for key, value in run.settings.items() if key.split(".")[-1] == "confidence"), 0.95)
    both = level != 0.95 and "benchmarks" in run.results.tables
    levels = f"{100 * level:g}% intervals" + (", or 95% for the scorers of videos" if both else "")
    return templates.get_template("page.html").render(parts, run=run, levels=levels, versions=_versions())


def _versions() -> Iterator[str]:
    for package in PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            yield f"{package} {metadata.version(package)}"
    yield f"Python {platform.python_version()}"
