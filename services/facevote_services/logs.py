"""Where the service's messages go."""

import logging


def log_to_stderr() -> None:
    # Libraries stay at warnings: at lower levels some of them log URLs, which can hold secrets.
    logging.basicConfig(format="facevote: %(message)s", level=logging.WARNING)
    logging.getLogger("facevote_services").setLevel(logging.INFO)
