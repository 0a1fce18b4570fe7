"""The `gradvet` command, whatever modules the project around it has."""

import gc
import os
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def main() -> int:
    # `python -m` puts the current folder first, and it may be the reviewed code.
    here = os.path.realpath(os.curdir)
    others = [one for one in sys.path if os.path.realpath(one) != here or here == os.path.realpath(ROOT)]
    # A project on PYTHONPATH may have packages of these names too.
    sys.path[:] = [ROOT]
    for name in ("analyzers", "bot"):
        __import__(name)
    sys.path[:] = [*others, ROOT]
    # Most of a short run's objects are its modules', and searching those for garbage finds none.
    gc.set_threshold(200_000)
    from bot import cli

    status = cli.main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
