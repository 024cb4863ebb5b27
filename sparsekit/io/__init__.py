"""Files in, results out. Parsers are imported when a file needs them."""
