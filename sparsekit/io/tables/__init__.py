"""From cells to a design: what each row and column is, and how a column is coded."""
