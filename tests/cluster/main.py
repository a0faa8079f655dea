"""Runs scenarios or benchmarks against any autoscaler that takes Cluster Autoscaler's flags."""

import argparse
import fnmatch
import functools
import json
import multiprocessing
import runpy
import shlex
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from cluster import Cluster, check
from control_plane import Failure

HERE = Path(__file__).parent
Case = Callable[[Cluster], object]


def load(file: Path, patterns: list[str]) -> dict[str, Case]:
    """The public functions that `file` defines, narrowed to `patterns`."""
    return {
        name: case
        for name, case in runpy.run_path(str(file), run_name="cases").items()
        if getattr(case, "__module__", None) == "cases"
        and not name.startswith("_")
        and any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"])
    }


def run(command: list[str], tidelog: bool, keep: bool, file: Path, name: str) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"rig-{name}-"))
    cluster, start = Cluster(command, folder, tidelog), time.monotonic()
    try:
        try:
            figures = load(file, [name])[name](cluster)
            check(not cluster.kubelet.killed, f"nodes were deleted under {sorted(cluster.kubelet.killed)}")
        finally:
            cluster.stop()
        cluster.verify_logs()
        passed, detail = True, json.dumps(figures) if figures else ""
    except Failure as failure:
        passed, detail = False, str(failure)
    except Exception:
        passed, detail = False, traceback.format_exc()
    shutil.rmtree(folder / "etcd" if keep or not passed else folder, ignore_errors=True)
    kept = f" [{folder}]" if folder.exists() else ""
    print(f"{'ok  ' if passed else 'FAIL'} {name} ({time.monotonic() - start:.0f} s) {detail}{kept}", flush=True)
    return passed


def unwind_on_sigterm() -> None:
    """So that every cluster is stopped."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))


def start_worker() -> None:
    unwind_on_sigterm()
    signal.signal(signal.SIGINT, lambda *_: None)  # The parent passes it on as a SIGTERM.


def main() -> int:
    parser = argparse.ArgumentParser(prog="rig", description=__doc__)
    parser.add_argument("suites", help="with commas: 'scenarios', 'benchmarks' and the like, or paths of such files")
    parser.add_argument("names", nargs="*", help="shell patterns for the cases to run (default: all)")
    parser.add_argument("--autoscaler", required=True, type=shlex.split, help="the command under test")
    parser.add_argument("--keep", action="store_true", help="keep the logs and files of cases that pass too")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to run at once (default: 1)")
    parser.add_argument("--other", action="store_true", help="the autoscaler is not tidelog, and has no log to verify")
    args = parser.parse_args()
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    program = shutil.which(args.autoscaler[0]) or parser.error(f"{args.autoscaler[0]} is not a program")
    cases = []
    for suite in args.suites.split(","):
        file = Path(suite) if suite.endswith(".py") else HERE / f"{suite}.py"
        if not file.is_file():
            parser.error(f"there is no suite {suite}")
        cases += [(file, name) for name in load(file, args.names)]
    if not cases:
        parser.error("no case has such a name")
    unwind_on_sigterm()
    command = [str(Path(program).absolute()), *args.autoscaler[1:]]
    run_case = functools.partial(run, command, not args.other, args.keep)
    with multiprocessing.get_context("spawn").Pool(args.jobs, start_worker, maxtasksperchild=1) as pool:
        results = pool.starmap(run_case, cases, chunksize=1)
        pool.close()
        pool.join()
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
