"""From what the user names to the arguments of a `Problem`."""
