# Measuring regions.

from libc.string cimport memcpy

# The layout of texseg_component.
REGION = np.dtype(
    [("pixels", "u8"), ("centroid", "f8", 3), ("covariance", "f8", 6), ("confidence", "f8"),
     ("first", "u4", 3), ("start", "u4", 3), ("stop", "u4", 3), ("label", "u2")], align=True)
assert REGION.itemsize == sizeof(texseg_component)


def measure_regions(Context context, first_slice, size_t depth, ptrdiff_t slice_stride, labels,
                    confidence, numbers):
    cdef texseg_image view = view_of(first_slice)
    cdef const uint16_t *ids = <const uint16_t *>address(labels)
    cdef const float *sureness = <const float *>address(confidence)
    cdef uint32_t *out = <uint32_t *>address(numbers)
    cdef texseg_region_table *table = NULL
    cdef texseg_status status
    with nogil:
        status = texseg_measure_regions(
            context.pointer, &view, depth, slice_stride, ids, sureness, out, &table)
    context.check(status)
    try:
        regions, means = np.empty(table.count, REGION), np.empty((table.count, table.bands))
        memcpy(address(regions), table.regions, regions.nbytes)
        memcpy(address(means), table.means, means.nbytes)
    finally:
        texseg_region_table_destroy(table)
    return regions, means


def region_shapes(regions, double z, double y, double x):
    cdef const texseg_component *each = <const texseg_component *>address(regions)
    cdef size_t i, count = len(regions)
    shapes = np.empty((count, 3))
    cdef texseg_region_shape *out = <texseg_region_shape *>address(shapes)
    with nogil:
        for i in range(count):
            out[i] = texseg_shape_of_region(each + i, z, y, x)
    return shapes
