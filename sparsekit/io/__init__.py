"""Files in, results out. Each module imports its parser late, so importing this costs nothing."""
