"""Looking up, exporting and erasing what is stored."""
