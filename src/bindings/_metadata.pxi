# A model's names, colours and pixel size.

SPACING_RATIO = TEXSEG_SPACING_RATIO


cdef dict describe_metadata(const texseg_model_info *info):
    cdef const texseg_metadata *own = info.metadata
    names, colours = {}, {}
    for k in range(info.n_classes):
        if own.names[k][0]:
            names[info.ids[k]] = own.names[k].decode("utf-8")
        if own.colours[k]:
            colours[info.ids[k]] = tuple(int(own.colours[k]).to_bytes(4)[1:])
    spacing = (own.spacing_z, own.spacing_y, own.spacing_x)[not info.for_volumes:]
    return {
        "names": names,
        "colours": colours,
        "spacing": spacing if own.spacing_y else None,
        "unit": own.unit.decode("utf-8") or None,
    }


def with_metadata(
    Context context, ModelHandle model, list names, list colours, spacing, bytes unit
):
    """Copy a model. `names`, as bytes, and `colours` have an entry for each class."""
    cdef const char *texts[TEXSEG_MAX_CLASSES]
    cdef uint32_t codes[TEXSEG_MAX_CLASSES]
    cdef texseg_metadata metadata
    cdef ModelHandle copy = ModelHandle()
    cdef bytes name
    for k in range(texseg_model_describe(model.pointer).n_classes):
        name = names[k]
        texts[k], codes[k] = name, colours[k]
    metadata.size, metadata.names, metadata.colours = sizeof(texseg_metadata), texts, codes
    metadata.spacing_z, metadata.spacing_y, metadata.spacing_x = spacing
    metadata.unit = unit
    context.check(
        texseg_model_with_metadata(context.pointer, model.pointer, &metadata, &copy.pointer))
    return copy
