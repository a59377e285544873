"""What `regomi report` does: reads the file, and writes the page."""

import sys
from pathlib import Path

from regomi._report import Page
from regomi._run.extras import needs_extra
from regomi.cli._analyses import Analysis, chosen_columns
from regomi.cli._arguments import Selection
from regomi.cli._output import check_output, output_file
from regomi.cli.read.source import STDIN


class Reporting(Analysis):
    def report(
        self, target: str | None, selection: Selection, output: Path, title: str | None
    ) -> None:
        with needs_extra("report"):
            from regomi._report.findings import Findings
            from regomi._report.page import render
        if output != STDIN:
            check_output(output, inputs=self._results.inputs)
        if target is None:
            goal = None
            [table] = self._read(
                lambda names, taken: [chosen_columns(selection, names, taken, fewest=2)]
            )
        else:
            table, goal, _ = self._read_against(target, selection, [])
        groups, weights, time = map(self._keywords.get, ("groups", "weights", "time"))
        # The page may be passed on, so it names the file without its folders.
        name = self._file.name if self._file != STDIN else None
        first, *others = self._how_read
        notes = [first.replace(str(self._file), name, 1) if name else first]
        notes += [line for line in others if line.strip().startswith("note:")]
        with self._results.progress("Measuring") as progress:
            tell = progress if callable(progress) else None
            found = Findings(table, goal, groups, weights, time, self._options, tell)
            page = Page(render(found, title or name, notes))
        if output == STDIN:
            sys.stdout.write(page.html)
            return
        with output_file(output, inputs=self._results.inputs) as scratch:
            page.save(scratch)
        self._results.say(f"Wrote {output}")
