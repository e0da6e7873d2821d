# The spectral histogram method and its building blocks.

# In the order of texseg_filter_kind.
FILTER_KINDS = ("intensity", "gradient", "laplacian", "gabor", "kernel")


def default_filters(size_t bands):
    cdef texseg_filter[TEXSEG_MAX_FILTERS] bank
    cdef size_t i, count = texseg_default_filters(bands, bank)
    fields = []
    for i in range(count):
        fields.append((FILTER_KINDS[<int>bank[i].kind], bank[i].tone, bank[i].scale, bank[i].angle))
    return fields


cdef list fill_bank(filters, texseg_filter *bank):
    """Describe at most TEXSEG_MAX_FILTERS filters. The caller keeps the returned kernels alive."""
    kernels = [np.array(item.weights, np.float64, ndmin=2) for item in filters]
    cdef size_t i
    for i, item in enumerate(filters[:TEXSEG_MAX_FILTERS]):
        bank[i].kind = <texseg_filter_kind><int>FILTER_KINDS.index(item.kind)
        bank[i].tone, bank[i].scale, bank[i].angle = item.tone, item.scale, item.angle
        bank[i].kernel = <const double *>address(kernels[i])
        bank[i].rows, bank[i].columns = kernels[i].shape
    return kernels


def bin_responses(Context context, image, filters, size_t bins, given_edges):
    cdef texseg_image view = view_of(image)
    cdef texseg_filter[TEXSEG_MAX_FILTERS] bank
    cdef texseg_status status
    kernels = fill_bank(filters, bank)
    cdef size_t count = len(kernels)
    cdef int given = given_edges is not None
    edges = given_edges if given else np.empty((count, bins - 1))
    codes = np.empty((count, *image.shape), np.uint8)
    cdef double *limits = <double *>address(edges)
    cdef uint8_t *out = <uint8_t *>address(codes)
    with nogil:
        status = texseg_bin_responses(context.pointer, &view, bank, count, bins, given, limits, out)
    context.check(status)
    return codes, edges


cdef texseg_codes codes_view(const uint8_t[:, :, ::1] codes, size_t bins) noexcept:
    return texseg_codes(&codes[0, 0, 0], codes.shape[0], codes.shape[1], codes.shape[2], bins)


def sliding_histograms(Context context, codes, size_t bins, size_t window, size_t stride):
    cdef texseg_codes view = codes_view(codes, bins)
    cdef texseg_status status
    histograms = np.empty((*codes[:, ::stride, ::stride].shape, bins), np.float32)
    cdef float *out = <float *>address(histograms)
    with nogil:
        status = texseg_sliding_histograms(context.pointer, &view, window, stride, out)
    context.check(status)
    return histograms


def region_histogram(Context context, codes, size_t bins, const uint16_t[:, ::1] inside):
    cdef texseg_codes view = codes_view(codes, bins)
    cdef texseg_status status
    histogram = np.empty((view.n_filters, bins))
    cdef double *out = <double *>address(histogram)
    with nogil:
        status = texseg_region_histograms(context.pointer, &view, &inside[0, 0], 1, out)
    context.check(status)
    return histogram


cdef texseg_histogram_settings histogram_settings(segmenter) except *:
    cdef texseg_histogram_settings settings
    texseg_histogram_defaults(&settings, sizeof(settings))
    settings.bins = segmenter.bins
    settings.window = segmenter.window or 0
    settings.seed_window = segmenter.seed_window or 0
    settings.n_classes = segmenter.n_classes or 0
    settings.smoothness = segmenter.smoothness
    settings.growth = segmenter.growth
    settings.scale_weight = segmenter.scale_weight
    settings.novelty_weight = segmenter.novelty_weight
    settings.seed_threshold = segmenter.seed_threshold
    settings.assign_all = bool(segmenter.assign_all)
    settings.localize = bool(segmenter.localize)
    return settings


def histogram_segment(Context context, image, seeds, segmenter, filters):
    cdef texseg_image view = view_of(image)
    cdef texseg_histogram_settings settings = histogram_settings(segmenter)
    cdef texseg_filter[TEXSEG_MAX_FILTERS] bank
    cdef texseg_region[TEXSEG_MAX_REGIONS] regions
    cdef texseg_histogram_report report
    cdef texseg_status status
    kernels = fill_bank(filters, bank)
    settings.filters = bank
    settings.n_filters = len(kernels)

    labels = np.empty(image.shape, np.uint16)
    histograms = np.empty((TEXSEG_MAX_REGIONS, settings.n_filters, settings.bins))
    edges = np.empty((settings.n_filters, settings.bins - 1))
    report.size = sizeof(report)
    report.regions = regions
    report.histograms = <double *>address(histograms)
    report.edges = <double *>address(edges)
    cdef const uint16_t *marks = <const uint16_t *>address(seeds)
    cdef uint16_t *out = <uint16_t *>address(labels)
    with nogil:
        status = texseg_histogram_segment(context.pointer, &view, marks, &settings, out, &report)
    context.check(status)
    found = []
    for i in range(report.n_regions):
        found.append(regions[i])
    terms = (report.misfit, report.separation, report.boundary, report.area)
    return labels, found, histograms[:report.n_regions].copy(), edges, terms, report.window
