"""What to run: the axes, the planted problems, and which solver can take which."""
