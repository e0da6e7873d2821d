# The default method and its models.

CORRECTION_REACH = TEXSEG_CORRECTION_REACH

from libc.stdlib cimport calloc, free

# In the order of the bits of texseg_change.
cdef tuple CHANGES = ("exposure", "focus", "noise", "rotation")


cdef class ModelHandle:
    """Owns a C model."""

    cdef texseg_model *pointer

    def __dealloc__(self):
        texseg_model_destroy(self.pointer)

    def describe(self):
        cdef const texseg_model_info *info = texseg_model_describe(self.pointer)
        if info == NULL:
            return None
        return {
            **describe_metadata(info),
            "_knows_novelty": bool(info.knows_novelty),
            "dtype": np.dtype(DTYPES[info.dtype]),
            "bands": info.bands,
            "classes": tuple([info.ids[k] for k in range(info.n_classes)]),
            "scale": info.scale,
            "min_size": info.min_size or None,
            "grid": info.grid,
            "halo": info.halo,
            "_unmasked_halo": info.unmasked_halo,
            "ndim": 3 if info.for_volumes else 2,
            "depth_halo": info.depth_halo,
            "_value_range": (info.value_low, info.value_high),
            "_recipe": <bytes>info.recipe if info.extra_features else None,
            "_extra_count": info.extra_features,
            "extra_weight": info.extra_weight,
            "_has_pixel_classifier": bool(info.pixel_classifier),
            "_iou": None if info.validation == NULL else tuple(
                [info.validation[k] for k in range(info.n_classes)]),
            "_weakest": (info.weakest_image - 1, info.weakest_accuracy) if info.weakest_image else None,
            "withstands": tuple(
                [name for bit, name in enumerate(CHANGES) if info.withstands >> bit & 1]),
        }

    def save(self):
        cdef size_t size = 0
        cdef const char *data = <const char *>texseg_model_save(self.pointer, &size)
        return data[:size]


def load_model(Context context, bytes data):
    cdef ModelHandle model = ModelHandle()
    context.check(texseg_model_load(context.pointer, <const char *>data, len(data), &model.pointer))
    return model


cdef class Outputs:
    """The arrays that a labelling fills. Those that were not asked for are None."""

    cdef texseg_outputs view
    cdef readonly object labels, confidence, probabilities, novelty

    def __cinit__(self, shape, bint confidence, bint probabilities, bint novelty=False):
        self.labels = np.empty(shape, np.uint16)
        self.confidence = np.empty(shape, np.float32) if confidence else None
        self.view.size = sizeof(texseg_outputs)
        self.view.labels = <uint16_t *>address(self.labels)
        self.view.confidence = <float *>address(self.confidence)
        self.novelty = np.empty(shape, np.float32) if novelty else None
        self.view.novelty = <float *>address(self.novelty)
        self.view.user = <void *>self
        if probabilities:
            self.view.probabilities = new_probabilities


cdef float *new_probabilities(void *user, size_t n_classes) noexcept with gil:
    cdef Outputs outputs = <Outputs>user
    try:
        outputs.probabilities = np.empty((*outputs.labels.shape, n_classes), np.float32)
    except MemoryError:
        return NULL
    return <float *>address(outputs.probabilities)


def segment_texture(Context context, image, seeds, dict fields, Outputs outputs):
    """Fill the outputs. Return a model, or None."""
    cdef texseg_image view = view_of(image)
    cdef texseg_texture_settings settings = texture_settings(fields)
    cdef const uint16_t *marks = <const uint16_t *>address(seeds)
    cdef ModelHandle model = ModelHandle()
    cdef texseg_status status
    with nogil:
        status = texseg_segment_into(
            context.pointer, &view, marks, &settings, &outputs.view, &model.pointer)
    context.check(status)
    return model if model.pointer != NULL else None


def fit_texture(Context context, list images, list seeds, dict fields):
    cdef texseg_texture_settings settings = texture_settings(fields)
    cdef size_t count = len(images)
    cdef texseg_image *views = <texseg_image *>calloc(count, sizeof(texseg_image))
    cdef const uint16_t **marks = <const uint16_t **>calloc(count, sizeof(uint16_t *))
    cdef ModelHandle model = ModelHandle()
    cdef texseg_status status
    try:
        if views == NULL or marks == NULL:
            raise MemoryError
        for index in range(count):
            views[index] = view_of(images[index])
            marks[index] = <const uint16_t *>address(seeds[index])
        with nogil:
            status = texseg_fit(context.pointer, views, marks, count, &settings, &model.pointer)
    finally:
        free(views)
        free(<void *>marks)
    context.check(status)
    return model


def predict(Context context, ModelHandle model, image, seeds, dict fields, Outputs outputs):
    """Fill the outputs. Return the fields of the evidence."""
    cdef texseg_evidence evidence
    cdef texseg_outputs wanted = outputs.view
    wanted.evidence = &evidence
    cdef texseg_image view = view_of(image)
    cdef texseg_predict_settings settings = predict_settings(fields)
    cdef const uint16_t *marks = <const uint16_t *>address(seeds)
    cdef texseg_status status
    with nogil:
        status = texseg_predict_into(
            context.pointer, model.pointer, &view, marks, &settings, &wanted)
    context.check(status)
    return evidence


def add_evidence(list parts):
    cdef texseg_evidence total = texseg_evidence(0, 0, 0, 0, 0, 0, 0, 0, 0), part
    for part in parts:
        texseg_evidence_add(&total, &part)
    return total


def judge_evidence(texseg_evidence evidence):
    cdef texseg_verdict verdict = texseg_evidence_verdict(&evidence)
    return <int>verdict, texseg_verdict_message(verdict).decode()
