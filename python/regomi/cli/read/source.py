"""Opens a file, unpacks it, and tells its format from its first bytes, since names can be wrong."""

import bz2
import gzip
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

from polars.exceptions import PanicException, PolarsError

from regomi.cli.read.limits import BLOCK, Limits

STDIN = Path("-")
ADVICE = "Save the table as CSV, Parquet or xlsx"
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error)

_EXHAUSTED = re.compile(r"No space left|(launch|spawn) (worker )?thread|(?i:allocat|out of memory)")
_HEAD_BYTES = 2**16
_HELD_BYTES = 2**28
_PACKED = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK\x03\x04",
}
_SIGNATURES = _PACKED | {
    "a workbook": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\0\x15]",
    "Feather": rb"ARROW1\0",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
    "SPSS portable": rb".{0,200}SPSS PORT FILE",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_UNREAD = {
    "a SAS catalog, or CPORT file": rb"\0{12}\xc2\xea\x81|\*\*COMPRESSED\*\*",
    "an ARFF file": rb"(\xef\xbb\xbf)?(\s|%[^\n]*+)*+(?i:@relation)\s",
    "a NumPy file": rb"\x93NUMPY",
    "an R data file": rb"RD[ABX][23]\n|X\n\0\0\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Avro file": rb"Obj\x01",
    "an Arrow stream, or Feather of version 1": rb"\xff{4}|FEA1\0",
    "a PDF file": rb"%PDF-",
    "a tar or 7z archive": rb".{257}ustar(\0|  \0)|7z\xbc\xaf",
}


@contextmanager
def opened(path: Path, limits: Limits) -> Iterator[tuple[str, Any]]:
    """The unpacked contents, and their format: "text", or a key of `_SIGNATURES`."""
    if path == STDIN and sys.stdin.isatty():
        raise ValueError("give a file to read, before the options, or pipe one in")
    if path != STDIN and path.is_dir():
        yield "a directory of Parquet", path
        return
    with ExitStack() as stack:

        def copied(stream: Any, packed: BinaryIO | None = None) -> Any:
            copy = stack.enter_context(SpooledTemporaryFile(_HELD_BYTES))
            while block := stream.read(BLOCK):
                copy.write(block)
                limits.size(copy.tell(), (packed or copy).tell())
            return copy

        stream = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        if path == STDIN or not path.is_file():
            stream = copied(stream)
        size = stream.seek(0, os.SEEK_END)
        limits.size(size, size)
        with failure_named("an archive", *DAMAGE):
            if (kind := _format(stream)) in _PACKED and (inner := _unpacked(stream, kind)):
                stream = copied(inner, stream)
            if (kind := _format(stream)) == "zip":
                _check_workbook(zipfile.ZipFile(stream), size, limits)
            elif kind in _PACKED:
                raise ValueError("the file is packed twice: unpack it once")
        stream.seek(0)
        yield "a workbook" if kind == "zip" else kind, stream


@contextmanager
def failure_named(kind: str, *errors: type[BaseException]) -> Iterator[None]:
    """Words a library's errors as faults of the file, unless the machine ran out of room."""
    errors += (UnicodeError, PolarsError, PanicException)
    try:
        yield
    except errors as error:
        cause = " ".join(str(error).split())
        if isinstance(error, MemoryError) or _EXHAUSTED.search(cause):
            raise
        raise ValueError(f"can't read it as {kind}. Is it damaged or cut short? {cause}") from None


def _format(stream: BinaryIO) -> str:
    stream.seek(0)
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    for name, signature in (_SIGNATURES | _UNREAD).items():
        if re.match(signature, head, re.DOTALL):
            if name in _UNREAD:
                raise ValueError(f"this is {name}, which regomi does not read. {ADVICE}")
            return name
    return "text"


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]


def _unpacked(stream: BinaryIO, kind: str) -> Any:
    """The only file in an archive. A workbook has several, and stays as it is."""
    if kind == "zip":
        archive = zipfile.ZipFile(stream)
        return archive.open(names[0]) if len(names := _members(archive)) == 1 else None
    if kind != "zstd":
        return {"gzip": gzip, "bz2": bz2, "xz": lzma}[kind].open(stream)
    import pyarrow as pa

    return pa.CompressedInputStream(stream, kind)


def _check_workbook(archive: zipfile.ZipFile, size: int, limits: Limits) -> None:
    names = _members(archive)
    if names and all(name.endswith(".npy") for name in names):
        raise ValueError(f"this is a NumPy file, which regomi does not read. {ADVICE}")
    if not {"[Content_Types].xml", "mimetype"} & set(names):
        raise ValueError(f"this zip archive holds {len(names)} files: unpack the one to read")
    limits.size(sum(member.file_size for member in archive.infolist()), size)
