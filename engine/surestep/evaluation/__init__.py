"""Models measured against labelled rows."""
