# The default method's features.


cdef class FeatureSetHandle:
    """Owns a C feature set."""

    cdef texseg_feature_set *pointer

    def __dealloc__(self):
        texseg_feature_set_destroy(self.pointer)


class BorrowedMemory:
    """What NumPy needs to view memory, with the object that keeps it alive."""

    def __init__(self, owner, interface):
        self.owner, self.__array_interface__ = owner, interface


cdef borrow(owner, const void *data, dtype, shape, strides):
    """A read-only array that keeps `owner` alive, or None for NULL."""
    if data == NULL:
        return None
    return np.asarray(BorrowedMemory(owner, {
        "version": 3,
        "data": (<uintptr_t>data, True),
        "typestr": np.dtype(dtype).str,
        "shape": shape,
        "strides": strides,
    }))


cdef dict grid_fields(FeatureSetHandle owner, const texseg_feature_grid *grid):
    shape = tuple([grid.shape[axis] for axis in range(3)])
    dtype = np.dtype(np.int16 if grid.quantum else np.float32)
    steps = [grid.strides[axis] for axis in range(3)] + [grid.feature_stride]
    strides = tuple([dtype.itemsize * step for step in steps])
    return {
        "values": borrow(owner, grid.values, dtype, (*shape, grid.n_features), strides),
        "quantum": grid.quantum,
        "step": tuple([grid.step[axis] for axis in range(3)]),
        "weights": borrow(owner, grid.weights, np.float32, shape, None),
        "mask": borrow(owner, grid.mask, np.uint8, shape, None),
        "names": tuple([grid.names[f].decode() for f in range(grid.n_features)]),
    }


def extract_features(Context context, image, dict fields):
    """Return the fields of each `texseg._features.Grid`. Its arrays view the core's memory."""
    cdef texseg_image view = view_of(image)
    cdef texseg_texture_settings settings = texture_settings(fields)
    cdef FeatureSetHandle features = FeatureSetHandle()
    cdef texseg_status status
    with nogil:
        status = texseg_extract_features(context.pointer, &view, &settings, &features.pointer)
    context.check(status)
    grids = []
    while texseg_feature_set_grid(features.pointer, len(grids)) != NULL:
        grids.append(grid_fields(features, texseg_feature_set_grid(features.pointer, len(grids))))
    return grids


def upsample_grid(Context context, grid, valid, out):
    """Fill `out`, a run of the last axis of a packed (Z, H, W, F) array, from a `Grid`."""
    cdef texseg_feature_grid view
    cdef size_t[3] shape = out.shape[:3]
    cdef size_t pixel_stride = out.strides[2] // 4
    cdef const uint8_t *mask = <const uint8_t *>address(valid)
    cdef float *values_out = <float *>address(out)
    cdef texseg_status status
    view.size = sizeof(view)
    view.shape, view.n_features = grid.values.shape[:3], grid.values.shape[3]
    view.step = grid.step
    view.values = address(grid.values)
    view.quantum = grid.quantum
    view.strides = [stride // grid.values.itemsize for stride in grid.values.strides[:3]]
    view.feature_stride = grid.values.strides[3] // grid.values.itemsize
    view.weights = <const float *>address(grid.weights)
    view.mask = <const uint8_t *>address(grid.mask)
    view.names = NULL
    with nogil:
        status = texseg_upsample_grid(context.pointer, &view, shape, mask, pixel_stride, values_out)
    context.check(status)
