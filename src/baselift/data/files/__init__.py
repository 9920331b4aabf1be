"""Text and spreadsheet files, read as people save them. The way in is `reader.open_file`."""
