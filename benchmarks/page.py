"""The table in docs/performance.md. A run fills the cells of its own size, and keeps the others."""

import re

from benchmarks.stage import ROOT, WORKLOADS, Workload

_PAGE = ROOT / "docs/performance.md"
_TABLE = re.compile(r"^\| Workload .*\n(?:\|.*\n)+", re.MULTILINE)
HEADING = "| Workload | Figure | Pi | pith | Ratio | Goal | At 10x size |\n|---|---|--:|--:|--:|--:|--:|\n"


class Table:
    def __init__(self) -> None:
        self._cells: dict[tuple[str, str], list[str]] = {}
        title = ""
        for line in _TABLE.findall(_PAGE.read_text())[0].splitlines()[2:]:
            first, figure, *cells = (cell.strip() for cell in line.split("|")[1:-1])
            title = first or title
            self._cells[title, figure] = cells

    def enter(self, workload: Workload, figure: str, values: list[float], scale: float) -> bool:
        """Take Pi's value, if it has one, and pith's. Returns whether the goal is met."""
        goal, shown = workload.goals[figure], [_number(value) for value in values]
        if workload.alone:
            met, result = values[0] <= goal, shown[0]
            cells = ["", result, "", f"≤ {goal:g}"]
        else:
            ratio = values[0] / values[1]
            met, result = ratio >= goal, f"{ratio:.1f}x" if ratio >= 1 else f"{ratio:.2f}x"
            cells = [*shown, result, f"{goal:g}x"]
        row = self._cells.setdefault((workload.title, figure), [""] * 5)
        if scale == 10:
            row[4] = result
        else:
            row[:4] = *cells[:3], cells[3] + " missed" * (not met)
        return met

    def rows(self, workload: Workload) -> str:
        lines = []
        for figure in workload.goals:
            if cells := self._cells.get((workload.title, figure)):
                lines.append(f"| {' | '.join(['' if lines else workload.title, figure, *cells])} |\n")
        return "".join(lines)

    def save(self) -> None:
        table = HEADING + "".join(map(self.rows, WORKLOADS.values()))
        _PAGE.write_text(_TABLE.sub(lambda _: table, _PAGE.read_text()))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
