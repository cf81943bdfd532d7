"""The command line: arguments and exit codes. Heavy imports wait until a command runs."""
