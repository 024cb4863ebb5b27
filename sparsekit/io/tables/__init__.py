"""The rows of a table in a file: which are data, and which belong together."""
