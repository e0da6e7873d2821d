"""Call the core from Cython, without the GIL."""

from libc.stdint cimport uint8_t, uint16_t

cimport texseg.libtexseg as lib


def segment(const uint8_t[:, ::1] pixels):
    """Return the labels of 8-bit grey pixels, as the bytes of 16-bit integers."""
    cdef lib.texseg_image image = lib.texseg_packed_image(
        &pixels[0, 0], lib.TEXSEG_UINT8, pixels.shape[0], pixels.shape[1], 1)
    labels = bytearray(sizeof(uint16_t) * image.height * image.width)
    cdef uint16_t *out = <uint16_t *><char *>labels
    cdef lib.texseg_status status
    cdef lib.texseg_context *context = lib.texseg_context_create(NULL)
    if context == NULL:
        raise MemoryError
    try:
        with nogil:
            status = lib.texseg_segment(context, &image, NULL, NULL, out, NULL, NULL)
        if status != lib.TEXSEG_OK:
            raise RuntimeError(lib.texseg_context_message(context).decode())
    finally:
        lib.texseg_context_destroy(context)
    return labels
