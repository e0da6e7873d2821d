# The quadtree method and its building blocks.

# In the order of texseg_features.
QUADTREE_FEATURES = ("texture", "intensity", "mean_variance")


def prolate_taps(Context context, size_t octave):
    taps = np.empty((5, TEXSEG_PROLATE_TAP_COUNT(octave)))
    context.check(texseg_prolate_taps(context.pointer, octave, <double *>address(taps)))
    return taps


def prolate_features(Context context, image, size_t octaves):
    cdef texseg_image view = view_of(image)
    cdef texseg_status status
    features = np.empty((view.bands * octaves * TEXSEG_FEATURES_PER_OCTAVE, *image.shape), "f4")
    cdef float *out = <float *>address(features)
    with nogil:
        status = texseg_prolate_features(context.pointer, &view, octaves, out)
    context.check(status)
    return features


def cluster(Context context, const double[:, ::1] points, weights, double window):
    cdef texseg_status status
    cdef size_t n_clusters, count = points.shape[0], dimensions = points.shape[1]
    labels = np.empty(count, np.uint16)
    cdef uint16_t *out = <uint16_t *>address(labels)
    cdef const double *masses = <const double *>address(weights)
    with nogil:
        status = texseg_cluster(
            context.pointer, &points[0, 0], masses, count, dimensions, &window, out, &n_clusters)
    context.check(status)
    return labels, window


cdef texseg_quadtree_settings quadtree_settings(segmenter) except *:
    cdef texseg_quadtree_settings settings
    texseg_quadtree_defaults(&settings, sizeof(settings))
    settings.features = <texseg_features><int>QUADTREE_FEATURES.index(segmenter.features)
    settings.top_level = -1 if segmenter.height is None else segmenter.height
    settings.stop_level = segmenter.stop_level
    settings.octaves = segmenter.octaves
    settings.n_classes = segmenter.n_classes or 0
    settings.window = segmenter.window or 0
    settings.compactness = segmenter.compactness
    return settings


cdef tuple new_levels(image, size_t top, tuple bands, dtype):
    """One buffer for levels 1 to `top`, and a view of each level."""
    height, width = image.shape
    shapes = [
        (TEXSEG_LEVEL_SIDE(height, level), TEXSEG_LEVEL_SIDE(width, level))
        for level in range(1, top + 1)
    ]
    starts = np.cumsum([0] + [rows * columns for rows, columns in shapes])
    nodes = np.empty((starts[top], *bands), dtype)
    return nodes, [nodes[starts[i]:starts[i + 1]].reshape(shapes[i] + bands) for i in range(top)]


def quadtree_build(Context context, image, size_t top):
    cdef texseg_image view = view_of(image)
    cdef texseg_status status
    nodes, levels = new_levels(image, top, (image.bands,), np.float64)
    cdef double *out = <double *>address(nodes)
    with nogil:
        status = texseg_quadtree_build(context.pointer, &view, top, out)
    context.check(status)
    return levels


def quadtree_segment(Context context, image, segmenter, bint keep_levels):
    cdef texseg_image view = view_of(image)
    cdef texseg_quadtree_settings settings = quadtree_settings(segmenter)
    cdef texseg_quadtree_report report
    cdef texseg_status status
    report.size = sizeof(report)
    report.class_features, report.level_labels = NULL, NULL
    cdef texseg_quadtree_settings planned = settings
    if not keep_levels:
        planned.top_level = 0  # Only the levels' room depends on it, and choosing it reads pixels.
    with nogil:
        status = texseg_quadtree_plan(context.pointer, &view, &planned, &report)
    context.check(status)
    if keep_levels:
        settings.top_level = report.top_level

    labels = np.empty(image.shape, np.uint16)
    features = np.empty((TEXSEG_QUADTREE_MAX_CLASSES, report.n_features))
    nodes, levels = new_levels(image, report.top_level, (), "u2") if keep_levels else (None, None)
    report.class_features = <double *>address(features)
    report.level_labels = <uint16_t *>address(nodes)
    cdef uint16_t *out = <uint16_t *>address(labels)
    with nogil:
        status = texseg_quadtree_segment(context.pointer, &view, &settings, out, &report)
    context.check(status)
    return labels, features[:report.n_classes].copy(), levels, report.top_level, report.window


def quadtree_refine(Context context, image, segmenter, const uint16_t[:, ::1] top_labels):
    cdef texseg_image view = view_of(image)
    cdef texseg_quadtree_settings settings = quadtree_settings(segmenter)
    cdef texseg_status status
    labels = np.empty(image.shape, np.uint16)
    cdef uint16_t *out = <uint16_t *>address(labels)
    with nogil:
        status = texseg_quadtree_refine(context.pointer, &view, &settings, &top_labels[0, 0], out)
    context.check(status)
    return labels
