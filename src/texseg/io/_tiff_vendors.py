"""What electron microscopes write in TIFF tags of their own."""

import re

from tifffile import TiffFile

_PHENOM, _TESCAN = 34683, 50431


def data_bar(tiff: TiffFile) -> int:
    """Return the number of rows at the foot of the first page that hold text, not the specimen."""
    page, rows = tiff.pages.first, 0
    if fei := tiff.fei_metadata:
        scan, rows = fei.get("Image", {}), fei.get("PrivateFei", {}).get("DatabarHeight", 0)
        if scan.get("ResolutionX", page.imagewidth) != page.imagewidth:
            return 0  # The tags have outlived a resizing or a cropping.
        if isinstance(scanned := scan.get("ResolutionY"), int):
            rows = page.imagelength - scanned
    for code, key in ((_TESCAN, b"ImageStripSize="), (_PHENOM, b"<databarHeight>")):
        if not rows and (tag := page.tags.get(code)):
            tiff.filehandle.seek(tag.valueoffset)
            found = re.search(key + rb"(\d+)", tiff.filehandle.read(tag.valuebytecount))
            rows = int(found[1]) if found else 0
    return rows if isinstance(rows, int) and 0 < rows < page.imagelength else 0
