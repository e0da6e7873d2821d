# An image's features, kept for new seeds.


cdef class PainterHandle:
    """Owns a C painter."""

    cdef texseg_painter *pointer

    def __cinit__(self, Context context, image, dict fields):
        cdef texseg_image view = view_of(image)
        cdef texseg_texture_settings settings = texture_settings(fields)
        cdef texseg_status status
        with nogil:
            status = texseg_painter_create(context.pointer, &view, &settings, &self.pointer)
        context.check(status)

    def __dealloc__(self):
        texseg_painter_destroy(self.pointer)

    def update(self, Context context, seeds, Outputs outputs):
        """Fill the outputs. Return a model, or None."""
        cdef const uint16_t *marks = <const uint16_t *>address(seeds)
        cdef ModelHandle model = ModelHandle()
        cdef texseg_status status
        with nogil:
            status = texseg_painter_update(
                context.pointer, self.pointer, marks, &outputs.view, &model.pointer)
        context.check(status)
        return model if model.pointer != NULL else None
