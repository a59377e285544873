"""The files of `regomi register`: a pair of images, or a pair of volumes.

Each pair checks the name of the output before the search, so that a slip does not cost the result.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi.cli._errors import note
from regomi.images import Registration, VolumeRegistration, register, register_volumes
from regomi.images._files import check_format, read_image, write_image
from regomi.images._geometry import has_orientation
from regomi.images._nifti import check_name, read_volume, write_volume
from regomi.images._pixels import grey

Source = tuple[Path, int | None, str]
"""A file, the page to read, and the option that chooses it."""


class Images:
    def __init__(self, sources: list[Source], output: Path | None) -> None:
        if output:
            check_format(output)
        self.fixed, self.moving = (read_image(*source) for source in sources)
        if output:
            check_format(output, self.moving)

    def read_mask(self, path: Path) -> NDArray[Any]:
        return np.ma.filled(grey(read_image(path).shown()), 0)

    def register(self, **keywords: Any) -> Registration:
        self.found = register(self.fixed.shown(), self.moving.shown(), **keywords)
        return self.found

    def write(self, path: Path, order: int) -> None:
        aligned = self.found.warp(self.moving.samples, order=order)
        write_image(path, self.moving._replace(samples=aligned))

    def draw(self) -> None:
        from regomi.plot._registration import before_and_after

        before_and_after(self.fixed.shown(), self.found)


class Volumes:
    def __init__(self, sources: list[Source], output: Path | None) -> None:
        if output:
            check_name(output)
        self.fixed, self.moving = (read_volume(*source) for source in sources)
        self.paths = [path for path, *_ in sources]

    def read_mask(self, path: Path) -> Any:
        return read_volume(path)

    def register(self, **keywords: Any) -> VolumeRegistration:
        self.found = register_volumes(self.fixed, self.moving, **keywords)
        return self.found

    def warn_of_orientation(self) -> None:
        """Left and right are a guess if just one of the volumes says which is which."""
        is_known = [has_orientation(volume) for volume in (self.fixed, self.moving)]
        if is_known[0] != is_known[1]:
            known, unknown = self.paths if is_known[0] else self.paths[::-1]
            note(
                f"regomi: warning: {unknown} has no orientation (its qform and sform codes are 0), "
                f"so its axes are taken to run as those of {known} do"
            )

    def write(self, path: Path, order: int) -> None:
        write_volume(path, self.found.warp(order=order))

    def draw(self) -> None:
        from regomi.plot._registration import slices_before_and_after

        slices_before_and_after(self.fixed, self.moving, self.found)
