"""The `tangere` command, as the wheel installs it."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only act once the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(_native.__file__, ["tangere", *sys.argv[1:]])
