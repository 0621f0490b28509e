"""Reading sloppy text as the value that a schema wants, for replies and for cells alike."""
