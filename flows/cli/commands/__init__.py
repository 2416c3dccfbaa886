"""One module per command, each with `execute(arguments)`. Only the one asked for is imported."""
