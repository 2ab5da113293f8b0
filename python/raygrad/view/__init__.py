"""What `raygrad view` shows in a browser. Its modules need viser, and are not a public API."""
