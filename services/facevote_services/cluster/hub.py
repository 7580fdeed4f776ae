"""The hub, as a worker that takes nodes."""

from functools import partial

from facevote_services.hub import main

serve = partial(main.serve, clustered=True)
