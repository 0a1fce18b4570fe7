"""One module per subcommand. Each has `run(arguments) -> int`, which returns the exit status."""
