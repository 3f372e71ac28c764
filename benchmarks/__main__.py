"""Runs each workload on both programs in turn, and prints the medians and their ratios."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.page import HEADING, Table
from benchmarks.stage import ROOT, TOOLS, WORKLOADS, Program, Stage, Workload

_MAIN = ("headless", "terminal")
_WIDE = ("starting", "apis", "tools", "sessions", "embedding", "mcp", "overheads")


def register(modules: tuple[str, ...]) -> list[str]:
    """The names of all workloads so far."""
    for module in modules:
        import_module(f"benchmarks.{module}")
    return list(WORKLOADS)


def install_pith(folder: Path) -> str:
    """From a built wheel, as a user has it."""
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    options = ["--python", folder, "--compile-bytecode", "--reinstall-package", "pith-agent"]
    subprocess.run([*uv, "pip", "install", *options, "-c", ROOT / "constraints.txt", ROOT], check=True)
    return str(folder / "bin/pith")


def measure(workload: Workload, programs: list[Program], runs: int, scale: float) -> list[dict[str, float]]:
    programs = programs[1:] if workload.alone else programs
    samples: dict[str, list[dict[str, float]]] = {program.name: [] for program in programs}
    for _ in range(runs):
        for program in programs:
            with Stage(program, scale) as stage:
                samples[program.name].append(workload.run(stage))
    return [
        {key: statistics.median(run[key] for run in taken) for key in taken[0]} for taken in samples.values()
    ]


def main() -> int:
    usual, everything = register(_MAIN), register(_WIDE)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=usual, help=f"all, or some of: {' '.join(everything)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiply the workloads' sizes")
    parser.add_argument("--save", action="store_true", help="put the results in docs/performance.md")
    parser.add_argument(
        "--pith",
        type=os.path.abspath,
        help="the command to measure (default: this checkout, installed afresh)",
    )
    parser.add_argument("--pi", type=os.path.abspath, default=str(TOOLS / "bin/pi"))
    options = parser.parse_args()
    names = everything if options.names == ["all"] else options.names
    if options.save and options.scale not in (1, 10):
        parser.error("--save needs a --scale of 1 or 10")
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"no such workload: {' '.join(unknown)}")
    if not Path(options.pi).exists():
        parser.error(f"there is no Pi at {options.pi}: run .ci/install-tools, or pass --pi")
    table, met = Table(), True
    with tempfile.TemporaryDirectory() as scratch:
        commands = {"pi": options.pi, "pith": options.pith or install_pith(Path(scratch, "venv"))}
        programs = [
            Program(name, command, Path(scratch, f"{name}-cache")) for name, command in commands.items()
        ]
        measure(WORKLOADS["hello"], programs, 1, 1)  # fills the disk cache, and Node's compile cache
        print(HEADING, end="")
        for workload in (WORKLOADS[name] for name in names):
            results = measure(workload, programs, options.runs, options.scale)
            for figure in workload.goals:
                met &= table.enter(workload, figure, [result[figure] for result in results], options.scale)
            print(table.rows(workload), end="", flush=True)
            if options.save:
                table.save()
    return 0 if met else 1


sys.exit(main())
