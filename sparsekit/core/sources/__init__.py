"""Sources that lie anywhere between the points of a grid: their number, places and errors."""
