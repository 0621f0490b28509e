"""From files to the compiled form."""
