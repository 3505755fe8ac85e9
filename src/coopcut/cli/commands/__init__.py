"""One module for each subcommand. Heavy imports stay inside `command`, for a quick --help."""
