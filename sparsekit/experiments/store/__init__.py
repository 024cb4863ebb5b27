"""What is kept of each solve, and the files that hold it."""
