"""Starts the `upsweep` command, which the package carries."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin/upsweep", ["upsweep", *sys.argv[1:]])


if __name__ == "__main__":
    main()
