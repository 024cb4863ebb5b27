"""What a design and its data can and cannot tell: diagnostics, uniqueness and uncertainty."""
