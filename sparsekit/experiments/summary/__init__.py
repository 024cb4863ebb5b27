"""Sum records up as rows, with intervals, and lay the rows out as tables."""
