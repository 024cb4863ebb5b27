"""How the columns of a table, from a file or a DataFrame, become those of X."""
