"""The process that runs one script: JSON lines in, JSON lines out.

It is started by path with `-I -S`, so it can import nothing from the project, and starts in milliseconds.
Arguments: the folder that holds QuickJS, and the seconds of computing that the script may use.
"""

import sys

MEMORY_BYTES = 256 * 1024 * 1024


def send(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


def main(engine_folder: str, cpu_seconds: str) -> None:
    sys.path.append(engine_folder)
    # The modules behind `signal` and `quickjs`, whose Python halves would double the start-up time.
    import _signal  # type: ignore[import-not-found]

    import _quickjs  # type: ignore[import-not-found]

    # The kernel ends a busy script, even one stuck in a built-in or one whose parent is gone.
    _signal.setitimer(_signal.ITIMER_PROF, float(cpu_seconds))
    context = _quickjs.Context()
    context.set_memory_limit(MEMORY_BYTES)
    context.add_callable("send", send)
    with open(__file__.removesuffix("worker.py") + "prelude.js", "rb") as prelude:
        receive = context.eval("\n" * 100_000 + prelude.read().decode())  # see `fail` there
    try:
        for line in sys.stdin.buffer:
            check_progress = receive(line.decode())
            while context.execute_pending_job():
                pass
            check_progress()
    except _quickjs.JSException:
        sys.exit("InternalError: out of memory")  # The prelude reports every error that it has room for.


if __name__ == "__main__":
    main(*sys.argv[1:])
