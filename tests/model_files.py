"""Taking a model file of version 2 apart, and putting it together."""

import struct
import zlib


def sections(data):
    """Split a model file of version 2 into a dict from each tag to its bytes."""
    found, offset = {}, 20
    while offset < len(data) - 4:
        tag, length = struct.unpack_from("<4sQ", data, offset)
        found[tag] = data[offset + 12 : offset + 12 + length]
        offset += 12 + length
    return found


def with_sections(parts):
    """Make a model file of version 2 from such a dict."""
    body = b"".join(struct.pack("<4sQ", tag, len(part)) + part for tag, part in parts.items())
    data = struct.pack("<8sIQ", b"\x89TEXSEG\n", 2, len(body) + 24) + body
    return data + struct.pack("<I", zlib.crc32(data))
