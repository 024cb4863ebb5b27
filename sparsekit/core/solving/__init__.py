"""One call of `solve`: standard form, run, choose k, report."""
