# Finding classes without seeds: the hierarchy of one image, and a survey of many.


cdef class HierarchyHandle:
    """Has the core leave a hierarchy beside some outputs, and owns it."""

    cdef texseg_hierarchy *pointer
    cdef object borrowed  # The image, and any painter, that the hierarchy reads.

    def __cinit__(self, Outputs outputs, borrowed):
        outputs.view.hierarchy = &self.pointer
        self.borrowed = borrowed

    def __dealloc__(self):
        texseg_hierarchy_destroy(self.pointer)

    def __bool__(self):
        return self.pointer != NULL

    def cut(self, Context context, size_t n_classes, Outputs outputs):
        """Fill the outputs. Return a model."""
        cdef ModelHandle model = ModelHandle()
        cdef texseg_status status
        with nogil:
            status = texseg_hierarchy_cut(
                context.pointer, self.pointer, n_classes, &outputs.view, &model.pointer)
        context.check(status)
        return model


def distinct_places(Context context, list images, size_t wanted):
    """Return a list of (image, y, x)."""
    cdef size_t count = len(images), found = 0
    view_bytes = np.empty(count * sizeof(texseg_image), np.uint8)
    places = np.empty((wanted, 3), np.uintp)
    cdef texseg_image *views = <texseg_image *>address(view_bytes)
    cdef texseg_place *out = <texseg_place *>address(places)
    cdef texseg_status status
    for index in range(count):
        views[index] = view_of(images[index])
    with nogil:
        status = texseg_find_distinct_places(context.pointer, views, count, wanted, out, &found)
    context.check(status)
    return places[:found].tolist()
