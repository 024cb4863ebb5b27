"""Pictures, built without pyplot: they need no display, and change no global state."""
