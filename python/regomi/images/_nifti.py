"""NIfTI files and headers."""

import gzip
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._run.extras import needs_extra
from regomi.images._refusals import RefusedError, check_size, explaining, page_index

with needs_extra("images"):
    from nibabel import imageglobals
    from nibabel.nifti1 import Nifti1Header, Nifti1Image
    from nibabel.nifti2 import Nifti2Header, Nifti2Image

_GZIP = b"\x1f\x8b"
# A file starts with the size of its header, in either byte order.
_VERSIONS: dict[bytes, Any] = {
    size.to_bytes(4, order): version
    for size, version in [(348, Nifti1Image), (540, Nifti2Image)]
    for order in ("little", "big")
}
# All that a header says of where its voxels lie.
_GEOMETRY = [
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
]


def is_nifti(path: Path) -> bool:
    """By its content, whatever its name. No other file that is read may be compressed."""
    with path.open("rb") as file:
        start = file.read(4)
    return start in _VERSIONS or start.startswith(_GZIP)


def read_volume(path: Path, page: int | None = None, option: str = "") -> Any:
    """One volume in memory, with its geometry. A series needs `page`, from 1."""
    with path.open("rb") as raw, explaining(path), _quietly():
        is_compressed = raw.read(2) == _GZIP
        raw.seek(0)
        file = gzip.GzipFile(fileobj=raw) if is_compressed else raw
        version = _VERSIONS.get(file.read(4))
        if version is None:
            raise RefusedError("is not a NIfTI volume")
        image = version.from_file_map(version.make_file_map({"image": file}), mmap=False)
        if image.header["magic"] == image.header.pair_magic:
            raise RefusedError("is the header of a pair of files: save them as one .nii file")
        if image.ndim < 3:
            raise RefusedError("is a flat image, not a volume: save it as a TIFF")
        grid, series = image.shape[:3], image.shape[3:]
        check_size(grid)
        index = page_index(page, math.prod(map(int, series)), option, "volumes")
        if (kind := image.get_data_dtype()).kind not in "iuf":
            raise RefusedError(f"holds {'colours' if kind.names else kind}, not real numbers")
        voxels = image.dataobj[(..., *np.unravel_index(index, series, order="F"))]
        # The checksum is at the end.
        while is_compressed and file.read(2**24):
            pass
        return as_nifti(voxels, grid_header(image))


def check_name(path: Path) -> None:
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        raise ValueError(f"{path}: the name of a volume must end in .nii or .nii.gz")


def write_volume(path: Path, volume: Any) -> None:
    check_name(path)
    # As nibabel does by default, this compresses quickly and not tightly.
    is_compressed = path.suffix.lower() == ".gz"
    with gzip.GzipFile(path, "wb", 1, mtime=0) if is_compressed else path.open("wb") as file:
        volume.to_stream(file)


def grid_header(volume: Any) -> Any:
    """A NIfTI header that holds a nibabel image's geometry, and nothing about its values."""
    header: Any = Nifti2Header() if isinstance(volume.header, Nifti2Header) else Nifti1Header()
    header.set_data_shape(volume.shape[:3])
    if isinstance(volume.header, Nifti1Header):
        for field in _GEOMETRY:
            header[field] = volume.header[field]
    if volume.affine is not None and not np.allclose(header.get_best_affine(), volume.affine):
        header.set_sform(volume.affine, "aligned")
        header.set_qform(volume.affine, "unknown")
    return header


def as_nifti(voxels: NDArray[Any], header: Any) -> Any:
    """The voxels at their own depth, or at the next that NIfTI has."""
    kind = {"b1": np.uint8, "f2": np.float32}.get(voxels.dtype.str[1:], voxels.dtype)
    version: Any = Nifti2Image if isinstance(header, Nifti2Header) else Nifti1Image
    return version(np.asarray(voxels, kind), header.get_best_affine(), header, dtype=kind)


@contextmanager
def _quietly() -> Iterator[None]:
    """nibabel prints each fault that it finds in a header, and then mends it or raises."""
    was_disabled, imageglobals.logger.disabled = imageglobals.logger.disabled, True
    try:
        yield
    finally:
        imageglobals.logger.disabled = was_disabled
