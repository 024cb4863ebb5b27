"""Where an answer goes: to stdout, to a file, and into a picture."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from rich.console import RenderableType

from sparsekit.cli.console import Format, note, stdout
from sparsekit.core.text import printable
from sparsekit.io.output import check_output, write_arrays, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Answer(Protocol):
    """What can be printed or saved for other programs. For .npz it also needs `as_arrays`."""

    def as_json(self) -> str: ...

    def as_csv(self) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Output:
    """Each field is the option that has its name."""

    format: Format
    force: bool
    out: Path | None = None
    plot: Path | None = None

    def check(self, suffixes: Collection[str] = (".json", ".csv")) -> None:
        """Refuse, before the work starts, a file that cannot be written."""
        if self.out:
            check_output(self.out, force=self.force, suffixes=suffixes)
        if self.plot:
            from sparsekit.plotting.style import check_image

            check_image(self.plot, force=self.force)

    def deliver(
        self,
        answer: Answer,
        table: RenderableType,
        facts: Sequence[str] = (),
        draw: "Callable[[], Figure] | None" = None,
    ) -> None:
        """Print the table and the facts below it, or else the answer, and write the files."""
        try:
            if self.format is Format.TABLE:
                stdout().print(table)
                if facts:
                    stdout().print(printable("\n".join(["", *facts])), soft_wrap=True)
            else:
                sys.stdout.write(_text(answer, self.format))
                if facts:
                    note("\n".join(facts))
        finally:  # A closed pipe must not cost the files.
            if self.out:
                self._save(answer, self.out)
                note(f"Wrote {self.out}.")
            if self.plot and draw:
                from sparsekit.plotting.style import save

                save(draw(), self.plot, force=self.force)
                note(f"Wrote {self.plot}.")

    def _save(self, answer: Answer, path: Path) -> None:
        form = path.suffix.lower()[1:]
        if form == "npz":
            write_arrays(path, answer.as_arrays(), force=self.force)  # type: ignore[attr-defined]
        else:
            write_text(path, _text(answer, form), force=self.force)


def _text(answer: Answer, form: str) -> str:
    return answer.as_json() if form == Format.JSON else answer.as_csv()
