"""One family a folder, one method a file."""
