"""The stages of the method. Nothing here knows of sockets or clocks: times are passed in."""
