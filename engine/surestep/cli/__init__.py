"""The `surestep` command: a file for each subcommand."""
