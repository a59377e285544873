"""Image files as arrays, upright and at their full depth."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from regomi._extras import needs_extra
from regomi.images._pixels import MAX_CHANNELS, MAX_PIXELS, size_excess

with needs_extra("images"):
    import imagecodecs
    import tifffile
    from PIL import ExifTags, Image, UnidentifiedImageError

_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".jpg": "JPEG", ".jpeg": "JPEG"}
_JPEG_QUALITY = 95

# Both log what they work round or go on to raise, and Python prints a log that has no handler.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class _RefusedError(ValueError):
    """A file that is sound, and not one to decode."""


def read_image(path: Path, page: int | None = None, *, option: str = "") -> NDArray[Any]:
    """A PNG, TIFF or JPEG file, whatever its name, with channels last.

    A file of several images needs `page`, from 1. `option` is how the user gives that, if they can.
    """
    with path.open("rb") as file, _explaining(path):
        is_tiff = file.read(2) in (b"II", b"MM")
        file.seek(0)
        pixels, orientation = (_read_tiff if is_tiff else _read_picture)(file, page, option)
    return _upright(pixels, orientation)


def check_format(path: Path, image: NDArray[Any] | None = None) -> str:
    """The format that a name asks for, if that holds the image without loss of depth."""
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise ValueError(f"{path}: the name must end in .png, .tif or .jpg")
    if image is None or kind == "TIFF":
        return kind
    others = ".png or .tif" if image.dtype in (np.uint8, np.uint16) else ".tif"
    if image.dtype != np.uint8 and (image.dtype != np.uint16 or kind != "PNG"):
        depth = f"{8 * image.itemsize}-bit pixels ({image.dtype})"
        raise ValueError(f"{path}: {kind} can't hold {depth}. End the name in {others}")
    if kind == "JPEG" and np.atleast_3d(image).shape[2] in (2, 4):
        raise ValueError(f"{path}: JPEG can't hold an alpha channel. End the name in {others}")
    return kind


def write_image(path: Path, image: NDArray[Any]) -> None:
    kind, channels = check_format(path, image), np.atleast_3d(image).shape[2]
    if kind == "PNG":
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image)))
    elif kind == "JPEG":
        Image.fromarray(image).save(path, kind, quality=_JPEG_QUALITY, subsampling="4:4:4")
    else:
        tifffile.imwrite(
            path,
            image,
            photometric="rgb" if channels > 2 else "minisblack",
            extrasamples=["unassalpha"] if channels in (2, 4) else None,
            metadata=None,
        )


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    """Decoders raise errors of every type on a damaged file, and name no file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except MemoryError:
        raise
    except _RefusedError as error:
        raise ValueError(f"{path} {error}") from None
    except Image.DecompressionBombError:
        raise ValueError(f"{path} is over the limit of {MAX_PIXELS:,} pixels in all") from None
    except UnidentifiedImageError:
        cause = "is not a PNG, TIFF or JPEG image, or its start is damaged"
        raise ValueError(f"{path} {cause if path.stat().st_size else 'is empty'}") from None
    except Exception as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _check_size(height: int, width: int) -> None:
    if excess := size_excess(height, width):
        raise _RefusedError(excess)


def _page_index(page: int | None, count: int, option: str) -> int:
    if page is None and count > 1:
        advice = f"choose one with {option}" if option else "save the one you need on its own"
        raise _RefusedError(f"holds {count:,} images: {advice}")
    if page is not None and not 1 <= page <= count:
        raise _RefusedError(f"has no page {page}: {option} runs from 1 to {count}")
    return (page or 1) - 1


def _read_picture(file: BinaryIO, page: int | None, option: str) -> tuple[NDArray[Any], Any]:
    with Image.open(file, formats=["PNG", "JPEG"]) as picture:
        _check_size(picture.height, picture.width)
        # A camera's JPEG may hold previews and depth maps too, after the photograph.
        if picture.format == "PNG" and getattr(picture, "is_animated", False):
            raise _RefusedError("is an animation: save the frame you need on its own")
        _page_index(page, 1, option)
        picture.load()
        orientation = picture.getexif().get(ExifTags.Base.Orientation)
        if picture.format != "PNG":
            return np.asarray(picture.convert("L" if picture.mode == "L" else "RGB")), orientation
        # Pillow cuts 16-bit colour to 8 bits.
        file.seek(0)
        return imagecodecs.png_decode(file.read()), orientation


def _read_tiff(file: BinaryIO, number: int | None, option: str) -> tuple[NDArray[Any], Any]:
    with tifffile.TiffFile(file) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
        if not pages:
            raise EOFError("it has no pages")
        page = pages[_page_index(number, len(pages), option)]
        _check_size(page.imagelength, page.imagewidth)
        _check_size(page.tilelength, page.tilewidth)
        if page.imagedepth > 1:
            raise _RefusedError(f"is a volume of {page.imagedepth:,} slices, not a flat image")
        if page.samplesperpixel > MAX_CHANNELS:
            raise _RefusedError(f"has {page.samplesperpixel} channels, over the limit of 4")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise EOFError("its pixels run past its end")
        pixels = page.asarray()
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        return _as_shown(pixels, page), page.tags.valueof("Orientation")


def _as_shown(pixels: NDArray[Any], page: tifffile.TiffPage) -> NDArray[Any]:
    """Grey or RGB, with 0 for black."""
    model, bits = tifffile.PHOTOMETRIC(page.photometric).name, page.bitspersample
    if model == "PALETTE" and page.colormap is not None:
        colours = page.colormap.T
        # Palettes have 16 bits, and most hold 8-bit colours times 1, 256 or 257.
        narrow = colours >> 8 if colours.max() > 255 else colours
        is_narrow = any((colours == factor * narrow).all() for factor in (1, 256, 257))
        return (narrow.astype(np.uint8) if is_narrow else colours)[pixels.astype(np.uint16)]
    is_decoded = model == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG
    if model not in ("MINISBLACK", "MINISWHITE", "RGB") and not is_decoded:
        name = "CMYK" if model == "SEPARATED" else model
        raise _RefusedError(f"has {name} colours: save it as RGB or grey")
    if pixels.dtype.kind in "bu" and bits < 8:
        pixels, bits = np.rint(pixels * (255 / (2**bits - 1))).astype(np.uint8), 8
    if model == "MINISWHITE" and pixels.dtype.kind == "u":
        np.atleast_3d(pixels)[..., 0] ^= 2**bits - 1
    return pixels


def _upright(pixels: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """Undoes the turn or mirror that EXIF and TIFF number from 1 to 8."""
    if orientation in (3, 4, 6, 7):
        pixels = pixels[::-1]
    if orientation in (2, 3, 7, 8):
        pixels = pixels[:, ::-1]
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
