"""Whether a file is as long and as orderly as its container says.

FFmpeg ends most cut files in silence and steps over damage, and declared durations include the audio, so
neither tells a broken file from a healthy one. The sizes that containers write before their parts do.
"""

import os
import re
import zlib
from collections.abc import Callable
from typing import BinaryIO

CUT_SHORT = "cut short (the file ends before the video does); copy or download it again"
DAMAGED = "damaged (part of the file is not video data)"

MP4_FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"mdat", b"wide", b"free")
MATROSKA_SEGMENT = 0x18538067
MATROSKA_CLUSTER = 0x1F43B675
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
TRANSPORT_SYNC = b"\x47"
MPEG_PACK = b"\x00\x00\x01\xba"
LOOKAHEAD_BYTES = 1 << 22
RIFF_NAME = re.compile(rb"[\w ]{4}")
MXF_KEY = b"\x06\x0e\x2b\x34"
REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))

Walk = Callable[[BinaryIO, int], str | None]


def has_video_signature(file: BinaryIO) -> bool:
    """Whether the file starts like a video container, however it goes on."""
    return _walk_for(file) is not None


def structure_problem(file: BinaryIO) -> str | None:
    """The cause, if the container shows the file to be cut short or damaged."""
    walk = _walk_for(file)
    return walk(file, file.seek(0, os.SEEK_END)) if walk else None


def _walk_for(file: BinaryIO) -> Walk | None:
    head = _read(file, 0, 16)
    if head[4:8] in MP4_FIRST_BOXES and (head[0] == 0 or head[4:8] == b"mdat"):
        return _mp4
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        return _avi
    if head.startswith(b"\x89PNG") and b"acTL" in _read(file, 0, 1 << 16):  # a still has no such chunk
        return _apng
    signatures: dict[bytes, Walk] = {
        b"\x1a\x45\xdf\xa3": _matroska,
        b"GIF87a": _gif,
        b"GIF89a": _gif,
        b"FLV\x01": _flv,
        b"\x30\x26\xb2\x75\x8e\x66\xcf\x11": _asf,
        b"OggS": _ogg,
        MPEG_PACK: _program_stream,
        MXF_KEY: _mxf,
        b"DKIF": _ivf,
    }
    for signature, walk in signatures.items():
        if head.startswith(signature):
            return walk
    return _transport_stream if _transport_layout(file) else None


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _mp4(file: BinaryIO, size: int) -> str | None:
    position, kinds = 0, set()
    while position + 8 <= size:
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        length = length or size - position
        if length < 8 or position + length > size:
            if kind in (b"moov", b"moof", b"mdat") and b"moov" in kinds:
                return CUT_SHORT
            # Phones append their own data after the last box, which is harmless unless fragments follow.
            if b"moof" in kinds and kind != b"mfra":
                return DAMAGED
            break
        kinds.add(kind)
        position += length
    if not kinds & {b"moov", b"meta"}:
        return "cut short, unreadable (its index is missing: the recording or the copy did not finish)"
    return None


def _matroska(file: BinaryIO, size: int) -> str | None:
    position, segment_end, cluster_end = 0, None, 0
    while position < (segment_end or size):
        header = _read(file, position, 12).ljust(12, b"\x80")
        id_width = 9 - header[0].bit_length()
        length_width = 9 - header[id_width].bit_length()
        if id_width > 4 or length_width > 8:
            return DAMAGED
        kind = int.from_bytes(header[:id_width])
        unknown = (1 << 7 * length_width) - 1
        length = int.from_bytes(header[id_width : id_width + length_width]) & unknown
        body = position + id_width + length_width
        is_parent = kind in (MATROSKA_SEGMENT, MATROSKA_CLUSTER)
        # Browsers write as they record, so their segments and clusters declare no length.
        end = body if is_parent and length == unknown else body + length
        if (position < cluster_end < end) or (segment_end and end > segment_end):
            return DAMAGED
        if end > size:
            return CUT_SHORT
        if kind == MATROSKA_SEGMENT and end > body:
            segment_end = end
        if kind == MATROSKA_CLUSTER:
            cluster_end = end
        position = body if is_parent else end
    return None


def _avi(file: BinaryIO, size: int) -> str | None:
    position = 0
    while (header := _read(file, position, 8)).startswith(b"RIFF"):
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            return None
        # Some cameras count the eight bytes of the header in the length.
        if position + length > size:
            return CUT_SHORT
        if not _riff_is_orderly(file, position + 12, position + length):
            return DAMAGED
        position += 8 + length + length % 2
    return None


def _riff_is_orderly(file: BinaryIO, position: int, end: int) -> bool:
    """Whether each chunk in a list of frames begins where the last one ended."""
    frames_end, padding = 0, 0
    while position + 8 <= end:
        header = _read(file, position, 12)
        length = int.from_bytes(header[4:8], "little")
        if not RIFF_NAME.match(header):
            if not padding:
                return position + 8 > frames_end
            # Some writers leave out the byte that pads a chunk to an even length.
            position, padding = position - 1, 0
        elif header.startswith(b"LIST") and header[8:] == b"movi":
            frames_end, position, padding = position + 8 + length, position + 12, 0
        else:
            padding = length % 2
            position += 8 + length + padding
    return True


def _gif(file: BinaryIO, size: int) -> str | None:
    def palette_bytes(flags: bytes) -> int:
        value = int.from_bytes(flags)
        return 3 << (value & 7) + 1 if value & 0x80 else 0

    position = 13 + palette_bytes(_read(file, 10, 1))
    while (kind := _read(file, position, 1)) != b";":
        if kind == b"!":
            position += 2
        elif kind == b",":
            position += 11 + palette_bytes(_read(file, position + 9, 1))
        else:
            return DAMAGED if kind else CUT_SHORT
        while length := int.from_bytes(_read(file, position, 1)):
            position += 1 + length
        position += 1
    # Damage can look like the end marker; the timing block of a later frame gives it away.
    return DAMAGED if b"\0!\xf9\x04" in file.read(LOOKAHEAD_BYTES) else None


def _apng(file: BinaryIO, size: int) -> str | None:
    position = 8
    while position + 8 <= size:
        header = _read(file, position, 8)
        if not header[4:].isalpha():
            return DAMAGED
        if header[4:] == b"IEND":
            return None
        position += 12 + int.from_bytes(header[:4])
    return CUT_SHORT


def _flv(file: BinaryIO, size: int) -> str | None:
    position = int.from_bytes(_read(file, 5, 4)) + 4
    while position < size:
        header = _read(file, position, 4)
        if header[0] & 0x1F not in (8, 9, 15, 18):
            return DAMAGED
        position += 15 + int.from_bytes(header[1:])
    return CUT_SHORT if position > size else None


def _asf(file: BinaryIO, size: int) -> str | None:
    _, found, properties = _read(file, 0, 1 << 16).partition(ASF_FILE_PROPERTIES)
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    if not found or is_broadcast:
        return None
    if int.from_bytes(properties[24:32], "little") > size:
        return CUT_SHORT
    first = int.from_bytes(_read(file, 16, 8), "little") + 50
    count, length = int.from_bytes(properties[40:48], "little"), int.from_bytes(properties[76:80], "little")
    # Packets have one length, and each starts with flags that are never all zero.
    starts = range(first, min(size, first + count * length), max(1, length))
    return DAMAGED if any(_read(file, start, 2) == b"\0\0" for start in starts) else None


def _ogg(file: BinaryIO, size: int) -> str | None:
    position = 0
    while position + 27 <= size:
        header = _read(file, position, 27)
        if not header.startswith(b"OggS"):
            return DAMAGED
        lengths = file.read(header[26])
        page = header[:22] + bytes(4) + header[26:] + lengths + file.read(sum(lengths))
        position += 27 + header[26] + sum(lengths)
        # Ogg's checksum is zlib's with the bits reversed and no inversions.
        checksum = zlib.crc32(page.translate(REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
        if position <= size and checksum.to_bytes(4).translate(REVERSED_BITS) != header[22:26]:
            return DAMAGED
    return CUT_SHORT if position != size else None


def _program_stream(file: BinaryIO, size: int) -> str | None:
    position = 0
    while position + 4 <= size:
        header = _read(file, position, 14).ljust(14, b"\0")
        if header[:3] != b"\0\0\1":
            # Discs pad their sectors with zeros; anything else is harmless only after the last packet.
            if header[0]:
                return DAMAGED if MPEG_PACK in file.read(LOOKAHEAD_BYTES) else None
            block = _read(file, position, 4096)
            position += max(1, len(block) - len(block.lstrip(b"\0")) - 2)
        elif header[3] == 0xBA:
            position += 14 + (header[13] & 7) if header[4] >> 6 == 1 else 12
        else:
            position += 4 if header[3] == 0xB9 else 6 + int.from_bytes(header[4:6])
    return CUT_SHORT if position > size else None


def _mxf(file: BinaryIO, size: int) -> str | None:
    position = 0
    while (header := _read(file, position, 25)).startswith(MXF_KEY):
        if len(header) < 17:
            return CUT_SHORT
        width = header[16] & 0x7F if header[16] & 0x80 else 0
        position += 17 + width + (int.from_bytes(header[17 : 17 + width]) if width else header[16])
        if position > size:
            return CUT_SHORT
    return DAMAGED if header else None


def _ivf(file: BinaryIO, size: int) -> str | None:
    position = 32
    while position < size:
        length = int.from_bytes(_read(file, position, 4), "little")
        if length == 0:
            return DAMAGED
        position += 12 + length
    return CUT_SHORT if position > size else None


def _transport_layout(file: BinaryIO) -> tuple[int, int] | None:
    """The packet length and the offset of the sync byte: plain, camcorder, or with error correction."""
    head = _read(file, 0, 1024)
    for length, offset in ((188, 0), (192, 4), (204, 0)):
        if head[offset::length].startswith(TRANSPORT_SYNC * 5):
            return length, offset
    return None


def _transport_stream(file: BinaryIO, size: int) -> str | None:
    length, offset = _transport_layout(file) or (188, 0)
    file.seek(0)
    while block := file.read(length * 4096):
        if block[offset::length].strip(TRANSPORT_SYNC):
            return DAMAGED
    return CUT_SHORT if size % length else None
