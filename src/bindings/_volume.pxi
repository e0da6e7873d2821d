# The default method on volumes.


cdef texseg_volume volume_of(image, spacing) except *:
    """The C view of a checked `texseg._inputs.Image` of a volume, which the caller keeps alive."""
    cdef texseg_volume view
    view.slice = view_of(image.slice(0))
    view.depth = image.pixels.shape[0]
    view.slice_stride = image.pixels.strides[0]
    view.mask_slice_stride = 0 if image.mask is None else image.mask.strides[0]
    view.spacing = spacing
    return view


def segment_volume(Context context, image, seeds, dict fields, Outputs outputs, spacing):
    """Fill the outputs. Return a model, or None."""
    cdef texseg_volume view = volume_of(image, spacing)
    cdef texseg_texture_settings settings = texture_settings(fields)
    cdef const uint16_t *marks = <const uint16_t *>address(seeds)
    cdef ModelHandle model = ModelHandle()
    cdef texseg_status status
    with nogil:
        status = texseg_segment_volume(
            context.pointer, &view, marks, &settings, &outputs.view, &model.pointer)
    context.check(status)
    return model if model.pointer != NULL else None


def fit_volumes(Context context, list images, list seeds, dict fields, spacing):
    cdef texseg_texture_settings settings = texture_settings(fields)
    cdef size_t count = len(images)
    cdef texseg_volume *views = <texseg_volume *>calloc(count, sizeof(texseg_volume))
    cdef const uint16_t **marks = <const uint16_t **>calloc(count, sizeof(uint16_t *))
    cdef ModelHandle model = ModelHandle()
    cdef texseg_status status
    try:
        if views == NULL or marks == NULL:
            raise MemoryError
        for index in range(count):
            views[index] = volume_of(images[index], spacing)
            marks[index] = <const uint16_t *>address(seeds[index])
        with nogil:
            status = texseg_fit_volumes(
                context.pointer, views, marks, count, &settings, &model.pointer)
    finally:
        free(views)
        free(<void *>marks)
    context.check(status)
    return model


def predict_volume(
    Context context, ModelHandle model, image, seeds, dict fields, Outputs outputs, spacing
):
    """Fill the outputs. Return the fields of the evidence."""
    cdef texseg_evidence evidence
    cdef texseg_outputs wanted = outputs.view
    wanted.evidence = &evidence
    cdef texseg_volume view = volume_of(image, spacing)
    cdef texseg_predict_settings settings = predict_settings(fields)
    cdef const uint16_t *marks = <const uint16_t *>address(seeds)
    cdef texseg_status status
    with nogil:
        status = texseg_predict_volume(
            context.pointer, model.pointer, &view, marks, &settings, &wanted)
    context.check(status)
    return evidence
