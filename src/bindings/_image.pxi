# Image views and label images.

# In the order of texseg_dtype.
cdef list DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


cdef texseg_image view_of(image) except *:
    """The C view of a checked `texseg._inputs.Image`, which the caller keeps alive."""
    cdef texseg_image view
    pixels, mask = image.pixels, image.mask
    view.data = address(pixels)
    view.dtype = <texseg_dtype><int>DTYPES.index(pixels.dtype.str[1:])
    view.byte_swapped = not pixels.dtype.isnative
    view.height, view.width, view.bands = pixels.shape
    view.row_stride, view.column_stride, view.band_stride = pixels.strides
    view.mask = <const uint8_t *>address(mask)
    view.mask_row_stride, view.mask_column_stride = (0, 0) if mask is None else mask.strides
    return view


def valid_pixels(Context context, image):
    cdef texseg_image view = view_of(image)
    cdef texseg_status status
    valid = np.empty(image.shape, bool)
    cdef uint8_t *out = <uint8_t *>address(valid)
    with nogil:
        status = texseg_valid_pixels(context.pointer, &view, out)
    context.check(status)
    return valid


def connected_regions(Context context, const uint16_t[:, ::1] labels):
    cdef texseg_status status
    cdef size_t count = 0, height = labels.shape[0], width = labels.shape[1]
    regions = np.empty((height, width), np.uint32)
    cdef uint32_t *out = <uint32_t *>address(regions)
    with nogil:
        status = texseg_connected_regions(
            context.pointer, &labels[0, 0], height, width, out, &count)
    context.check(status)
    return regions, count
