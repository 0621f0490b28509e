"""A file for each rule, named for what it checks."""
