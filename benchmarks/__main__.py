"""Runs each workload on both programs in turn, and prints the medians and their ratios."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import headless, terminal  # noqa: F401  (they register their workloads)
from benchmarks.stage import ROOT, TOOLS, WORKLOADS, Program, Stage, Workload


def install_pith(folder: Path) -> str:
    """From a built wheel, as a user has it."""
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    options = ["--python", folder, "--compile-bytecode", "--reinstall-package", "pith-agent"]
    subprocess.run([*uv, "pip", "install", *options, "-c", ROOT / "constraints.txt", ROOT], check=True)
    return str(folder / "bin/pith")


def measure(workload: Workload, programs: list[Program], runs: int, scale: float) -> list[dict[str, float]]:
    samples: dict[str, list[dict[str, float]]] = {program.name: [] for program in programs}
    for _ in range(runs):
        for program in programs:
            with Stage(program, scale) as stage:
                samples[program.name].append(workload.run(stage))
    return [
        {key: statistics.median(run[key] for run in taken) for key in taken[0]} for taken in samples.values()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"workloads to run, of: {' '.join(WORKLOADS)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiply the workloads' sizes")
    parser.add_argument(
        "--pith",
        type=os.path.abspath,
        help="the command to measure (default: this checkout, installed afresh)",
    )
    parser.add_argument("--pi", type=os.path.abspath, default=str(TOOLS / "bin/pi"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no such workload: {' '.join(unknown)}")
    if not Path(options.pi).exists():
        parser.error(f"there is no Pi at {options.pi}: run .ci/install-tools, or pass --pi")
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        commands = {"pi": options.pi, "pith": options.pith or install_pith(Path(scratch, "venv"))}
        programs = [
            Program(name, command, Path(scratch, f"{name}-cache")) for name, command in commands.items()
        ]
        measure(WORKLOADS["hello"], programs, 1, 1)  # fills the disk cache, and Node's compile cache
        print("| Workload | Figure | Pi | pith | Ratio | Goal |\n|---|---|--:|--:|--:|--:|")
        for name in options.names or WORKLOADS:
            workload = WORKLOADS[name]
            theirs, ours = measure(workload, programs, options.runs, options.scale)
            for row, (figure, goal) in enumerate(workload.goals.items()):
                ratio = theirs[figure] / ours[figure]
                missed += ratio < goal
                cells = [
                    "" if row else workload.title,
                    figure,
                    _number(theirs[figure]),
                    _number(ours[figure]),
                ]
                verdict = f"{goal:g}x" + (" missed" if ratio < goal else "")
                print(f"| {' | '.join(cells)} | {ratio:.1f}x | {verdict} |", flush=True)
    return 1 if missed else 0


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


sys.exit(main())
