"""The hub: the event log, and everything that users connect to. It is one event loop, and a thread that writes."""
