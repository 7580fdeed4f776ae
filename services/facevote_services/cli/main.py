"""The entry point. It imports next to nothing, so that Ctrl-C is quiet from the first moment."""

import gc
import io
import os
import sys


def main() -> None:
    # Every process is one thread of work. Left alone, OpenBLAS starts a spinning thread for each core on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every name.
    try:
        from facevote_services.cli.dispatch import dispatch

        dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Python's last collections would walk all of the libraries: a sixth of the time of a photo.
