"""The `sweep` command, with one subcommand to a file. Each imports what it needs only when it runs."""
