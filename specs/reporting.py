"""What the studies' scripts share: their command line, and where their tables and figures go."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import netspec


class Study:
    """Tables are printed, and kept in `tables.md` and `tables.json`; figures become PNG files beside them."""

    def __init__(self, script: str, description: str | None, **folders: str) -> None:
        """Each of `folders` is one more option, with its help."""
        self.home = Path(script).resolve().parent
        parser = argparse.ArgumentParser(description=description)
        add = parser.add_argument
        add("--quick", action="store_true", help="run at a reduced size")
        add("--out", type=Path, default=Path(f"{self.home.name}-study"), help="the folder for the results")
        add("--page", type=Path, help="also refresh the marked tables and linked figures of a Markdown page")
        for name, text in folders.items():
            add(f"--{name}", type=Path, metavar="FOLDER", help=text)
        self.options = parser.parse_args()
        self.quick: bool = self.options.quick
        self.out: Path = self.options.out
        self.page: Path | None = self.options.page
        if self.page and self.quick:
            parser.error("a page takes full-size results: leave out --quick or --page")
        if self.page and not self.page.is_file():
            parser.error(f"there is no page {self.page}")
        for name in folders:
            if (folder := getattr(self.options, name)) and not folder.is_dir():
                parser.error(f"there is no folder {folder}")
        try:
            self.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot make the folder {self.out}: {error.strerror}")
        self._rows: dict[str, list[dict[str, Any]]] = {}
        self._texts: list[str] = []

    def load(self, stem: str, **options: Any) -> "netspec.Network":
        """A spec beside the script."""
        return netspec.load(self.home / f"{stem}.toml", **options)

    def table(self, name: str, rows: list[dict[str, Any]], percent: str | None = None) -> None:
        """Columns whose names match the pattern `percent` hold shares. A page marks the table's place with
        `<!-- NAME -->` and `<!-- end -->`."""
        lines = [list(rows[0]), ["---"] * len(rows[0])]
        shares = {key for key in rows[0] if percent and re.search(percent, key)}
        lines += [[_cell(value, key in shares) for key, value in row.items()] for row in rows]
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        self._rows[name] = rows
        self._texts.append(f"## {name}\n\n{text}")
        print(self._texts[-1], flush=True)
        (self.out / "tables.md").write_text("\n".join(self._texts), "utf-8")
        (self.out / "tables.json").write_text(json.dumps(self._rows, default=lambda value: value.tolist()))
        if self.page:
            place = re.compile(f"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.S)
            filled = place.sub(lambda marks: f"{marks[1]}\n{text}\n{marks[2]}", self.page.read_text("utf-8"))
            self.page.write_text(filled, "utf-8")

    def figure(self, name: str, picture: Any) -> None:
        """A plot or a diagram. A page shows it with a link to `STUDY/NAME.svg` or `.png`."""
        (self.out / f"{name}.png").write_bytes(picture.render("png"))
        for format in ("svg", "png"):
            link = f"{self.home.name}/{name}.{format}"
            if self.page and f"]({link})" in self.page.read_text("utf-8"):
                (self.page.parent / link).parent.mkdir(exist_ok=True)
                (self.page.parent / link).write_bytes(picture.render(format))


def diagnosis(fit: "netspec.Fit[Any]") -> str:
    """The kinds of problem that training raised."""
    return ", ".join(dict.fromkeys(problem.kind for problem in fit.problems))


def _cell(value: Any, is_share: bool) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if is_share else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)
