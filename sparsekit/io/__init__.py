"""Files in, results out. Parsers are imported when a file needs them."""

import logging


def note(message: str) -> None:
    """Tell the user what was done to their data. The command line shows it on stderr."""
    logging.getLogger("sparsekit").warning("%s", message)
