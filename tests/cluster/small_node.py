"""A node whose backlog holds only a few events. Its workers import this module too, as the main one."""

from facevote_services.cluster.node import main
from facevote_services.tracker import outbox

outbox.MAX_EVENTS = 12

if __name__ == "__main__":
    main()
