"""Image files as arrays, upright and at their full depth."""

import logging
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._run.extras import needs_extra
from regomi.images._pixels import MAX_CHANNELS, MAX_PIXELS
from regomi.images._refusals import RefusedError, check_size, explaining, page_index

with needs_extra("images"):
    import imagecodecs
    import tifffile
    from PIL import ExifTags, Image, UnidentifiedImageError

_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".jpg": "JPEG", ".jpeg": "JPEG"}
_JPEG_QUALITY = 95
# The values of TIFF's ExtraSamples tag.
_UNSPECIFIED, _PREMULTIPLIED, _ALPHA = 0, 1, 2

# Both log what they work round or go on to raise, and Python prints a log that has no handler.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Picture(NamedTuple):
    samples: NDArray[Any]
    """All that the file holds for each pixel, with channels last."""
    extras: tuple[int, ...] = ()
    """What the last channels are, if they are not grey or RGB, as TIFF's ExtraSamples has it."""

    def shown(self) -> NDArray[Any]:
        """The first channel or the first three, and alpha if there is any: an image to register."""
        if not self.extras:
            return self.samples
        kinds = [_UNSPECIFIED] * (self.samples.shape[2] - len(self.extras)) + [*self.extras]
        bands = [at for at, kind in enumerate(kinds) if kind == _UNSPECIFIED]
        alphas = [at for at, kind in enumerate(kinds) if kind != _UNSPECIFIED]
        return self.samples[..., bands[: 3 if len(bands) >= 3 else 1] + alphas[:1]]


def read_image(path: Path, page: int | None = None, option: str = "") -> Picture:
    """A PNG, TIFF or JPEG file, whatever its name.

    A file of several images needs `page`, from 1. `option` is how the user gives that, if they can.
    """
    with path.open("rb") as file, explaining(path):
        start = file.read(2)
        file.seek(0)
        if not start:
            raise RefusedError("is empty")
        read = _read_tiff if start in (b"II", b"MM") else _read_png_or_jpeg
        (samples, extras), orientation = read(file, page, option)
    return Picture(_upright(samples, orientation), extras)


def check_format(path: Path, picture: Picture | None = None) -> str:
    """The format that a name asks for, if that holds the picture without loss of depth."""
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise ValueError(f"{path}: the name must end in .png, .tif or .jpg")
    if picture is None or kind == "TIFF":
        return kind
    image, extras = picture
    if extras not in ((), (_ALPHA,)):
        held = "premultiplied alpha" if _PREMULTIPLIED in extras else "channels beside grey or RGB"
        raise ValueError(f"{path}: {kind} can't hold {held}. End the name in .tif")
    others = ".png or .tif" if image.dtype in (np.uint8, np.uint16) else ".tif"
    if image.dtype != np.uint8 and (image.dtype != np.uint16 or kind != "PNG"):
        depth = f"{8 * image.itemsize}-bit pixels ({image.dtype})"
        raise ValueError(f"{path}: {kind} can't hold {depth}. End the name in {others}")
    if kind == "JPEG" and extras:
        raise ValueError(f"{path}: JPEG can't hold an alpha channel. End the name in {others}")
    return kind


def write_image(path: Path, picture: Picture) -> None:
    kind, (image, extras) = check_format(path, picture), picture
    if kind == "PNG":
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image)))
    elif kind == "JPEG":
        Image.fromarray(image).save(path, kind, quality=_JPEG_QUALITY, subsampling="4:4:4")
    else:
        colours = np.atleast_3d(image).shape[2] - len(extras)
        tifffile.imwrite(
            path,
            image,
            photometric="rgb" if colours == 3 else "minisblack",
            extrasamples=extras or None,
            metadata=None,
        )


def _read_png_or_jpeg(file: BinaryIO, page: int | None, option: str) -> tuple[Picture, Any]:
    try:
        opened = Image.open(file, formats=["PNG", "JPEG"])
    except Image.DecompressionBombError:
        raise RefusedError(f"is over the limit of {MAX_PIXELS:,} pixels in all") from None
    except UnidentifiedImageError:
        raise RefusedError("is not a PNG, TIFF or JPEG image, or its start is damaged") from None
    with opened as image:
        check_size((image.height, image.width))
        # A camera's JPEG may hold previews and depth maps too, after the photograph.
        if image.format == "PNG" and getattr(image, "is_animated", False):
            raise RefusedError("is an animation: save the frame you need on its own")
        page_index(page, 1, option)
        image.load()
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        if image.format != "PNG":
            return Picture(
                np.asarray(image.convert("L" if image.mode == "L" else "RGB"))
            ), orientation
    # Pillow cuts 16-bit colour to 8 bits.
    file.seek(0)
    samples = imagecodecs.png_decode(file.read())
    return Picture(samples, (_ALPHA,) if samples.shape[2:] in ((2,), (4,)) else ()), orientation


def _read_tiff(file: BinaryIO, number: int | None, option: str) -> tuple[Picture, Any]:
    with tifffile.TiffFile(file) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
        if not pages:
            raise EOFError("it has no pages")
        count = len(pages) if len(pages) > 1 else _frames(tiff, pages[0])
        index = page_index(number, count, option)
        page, frame = (pages[index], 0) if len(pages) > 1 else (pages[0], index)
        check_size((page.imagelength, page.imagewidth))
        check_size((page.tilelength, page.tilewidth))
        if page.imagedepth > 1:
            raise RefusedError(f"is a volume of {page.imagedepth:,} slices, not a flat image")
        if page.samplesperpixel > MAX_CHANNELS:
            raise RefusedError(f"has {page.samplesperpixel} channels, over the limit of 4")
        if frame and not page.is_final:
            raise EOFError(f"it has no directory for page {number}")
        page.dataoffsets = tuple(offset + frame * page.nbytes for offset in page.dataoffsets)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise EOFError("its pixels run past its end")
        pixels = page.asarray()
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        return _decoded(pixels, page), page.tags.valueof("Orientation")


def _frames(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> int:
    """A stack may have one directory, with its other frames straight after the first.

    ImageJ's count stands even if the file is too short for it, where tifffile would see one frame.
    """
    declared = (tiff.imagej_metadata or {}).get("images", 1)
    # Bio-Formats counts each plane of a colour image.
    declared //= page.samplesperpixel if page.axes.startswith("S") else 1
    series = tiff.series[0]
    return int(max(declared, series.size // page.size if series.is_truncated else 1))


def _decoded(pixels: NDArray[Any], page: tifffile.TiffPage) -> Picture:
    """Grey or RGB with 0 for black, and then the other samples."""
    model, bits = tifffile.PHOTOMETRIC(page.photometric).name, page.bitspersample
    is_jpeg = model == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG
    if model not in ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE") and not is_jpeg:
        name = "CMYK" if model == "SEPARATED" else model
        raise RefusedError(f"has {name} colours: save it as RGB or grey")
    count = page.samplesperpixel - (3 if model in ("RGB", "YCBCR") else 1)
    tagged = [
        kind if kind in (_PREMULTIPLIED, _ALPHA) else _UNSPECIFIED for kind in page.extrasamples
    ]
    extras = tuple([*map(int, tagged), *[_UNSPECIFIED] * count][:count])
    if model == "PALETTE":
        if page.colormap is None or count > 1:
            raise RefusedError("has a palette that is missing, or more than alpha beside it")
        indices, colours = np.atleast_3d(pixels).astype(np.uint16), _palette(page.colormap)
        others = _rescaled(indices[..., 1:], bits, colours.dtype)
        return Picture(np.dstack([colours[indices[..., 0]], others]), extras)
    if pixels.dtype.kind in "bu" and bits < 8:
        pixels, bits = _rescaled(pixels, bits, np.dtype(np.uint8)), 8
    if model == "MINISWHITE" and pixels.dtype.kind == "u":
        np.atleast_3d(pixels)[..., 0] ^= 2**bits - 1
    return Picture(pixels, extras)


def _palette(colormap: NDArray[Any]) -> NDArray[Any]:
    """Palettes have 16 bits, and most hold 8-bit colours times 1, 256 or 257."""
    colours = colormap.T
    narrow = colours >> 8 if colours.max() > 255 else colours
    is_narrow = any((colours == factor * narrow).all() for factor in (1, 256, 257))
    return narrow.astype(np.uint8) if is_narrow else colours


def _rescaled(samples: NDArray[Any], bits: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """From the range of so many bits to that of the type."""
    return np.asarray(np.rint(samples * (np.iinfo(dtype).max / (2**bits - 1))), dtype)


def _upright(pixels: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """Undoes the turn or mirror that EXIF and TIFF number from 1 to 8."""
    if orientation in (3, 4, 6, 7):
        pixels = pixels[::-1]
    if orientation in (2, 3, 7, 8):
        pixels = pixels[:, ::-1]
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
