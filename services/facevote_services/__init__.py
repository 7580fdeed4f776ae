"""The processes of a running facevote, their supervisor and the command line."""
