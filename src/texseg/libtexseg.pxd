# texseg.h for Cython: `from texseg.libtexseg cimport texseg_segment`.
# The header documents each name.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "texseg.h" nogil:
    enum: TEXSEG_MAX_BANDS
    enum: TEXSEG_MAX_THREADS

    # Statuses and contexts
    ctypedef enum texseg_status:
        TEXSEG_OK
        TEXSEG_INVALID_ARGUMENT
        TEXSEG_OUT_OF_MEMORY
        TEXSEG_CANCELLED
    ctypedef enum texseg_cpu_level:
        TEXSEG_CPU_BASELINE
        TEXSEG_CPU_AVX2
        TEXSEG_CPU_AVX512
    ctypedef struct texseg_allocator:
        void *(*allocate)(void *user, size_t bytes) noexcept nogil
        void (*release)(void *user, void *memory) noexcept nogil
        void *user
    ctypedef int (*texseg_progress)(void *user, const char *stage, double done) noexcept nogil
    ctypedef struct texseg_context:
        pass
    const char *texseg_version()
    const char *texseg_status_name(texseg_status status)
    texseg_context *texseg_context_create(const texseg_allocator *allocator)
    void texseg_context_destroy(texseg_context *context)
    void texseg_context_set_threads(texseg_context *context, size_t threads)
    void texseg_context_keep_memory(texseg_context *context, int keep)
    texseg_cpu_level texseg_context_cap_cpu(texseg_context *context, texseg_cpu_level cap)
    void texseg_context_set_progress(texseg_context *context, texseg_progress progress, void *user)
    double texseg_context_share_done(const texseg_context *context)
    const char *texseg_context_message(const texseg_context *context)

    # Images
    ctypedef enum texseg_dtype:
        TEXSEG_UINT8
        TEXSEG_INT8
        TEXSEG_UINT16
        TEXSEG_INT16
        TEXSEG_UINT32
        TEXSEG_INT32
        TEXSEG_UINT64
        TEXSEG_INT64
        TEXSEG_FLOAT16
        TEXSEG_FLOAT32
        TEXSEG_FLOAT64
    ctypedef struct texseg_image:
        const void *data
        texseg_dtype dtype
        int byte_swapped
        size_t height, width, bands
        ptrdiff_t row_stride, column_stride, band_stride
        const uint8_t *mask
        ptrdiff_t mask_row_stride, mask_column_stride
    texseg_image texseg_packed_image(
        const void *data, texseg_dtype dtype, size_t height, size_t width, size_t bands)
    texseg_status texseg_valid_pixels(
        texseg_context *context, const texseg_image *image, uint8_t *valid)

    # Label images
    texseg_status texseg_class_means(
        texseg_context *context, const texseg_image *image, const uint16_t *labels, size_t id_limit,
        uint64_t *areas, double *means)
    texseg_status texseg_connected_regions(
        texseg_context *context, const uint16_t *labels, size_t height, size_t width,
        uint32_t *regions, size_t *count)

    # Measuring regions
    ctypedef struct texseg_component:
        uint64_t pixels
        double centroid[3]
        double covariance[6]
        double confidence
        uint32_t first[3]
        uint32_t start[3]
        uint32_t stop[3]
        uint16_t label
    ctypedef struct texseg_region_table:
        size_t count, bands
        texseg_component *regions
        double *means
    texseg_status texseg_measure_regions(
        texseg_context *context, const texseg_image *image, size_t depth, ptrdiff_t slice_stride,
        const uint16_t *labels, const float *confidence, uint32_t *numbers,
        texseg_region_table **table)
    void texseg_region_table_destroy(texseg_region_table *table)
    ctypedef struct texseg_region_shape:
        double size, equivalent_diameter, elongation
    texseg_region_shape texseg_shape_of_region(
        const texseg_component *region, double z, double y, double x)

    # The prolate spheroidal filter bank
    enum: TEXSEG_MAX_OCTAVES
    enum: TEXSEG_FEATURES_PER_OCTAVE
    size_t TEXSEG_PROLATE_TAP_COUNT(size_t octave)
    texseg_status texseg_prolate_taps(texseg_context *context, size_t octave, double *taps)
    texseg_status texseg_prolate_features(
        texseg_context *context, const texseg_image *image, size_t octaves, float *features)

    # Local centroid clustering
    enum: TEXSEG_MAX_CLUSTERS
    texseg_status texseg_cluster(
        texseg_context *context, const double *points, const double *weights, size_t count,
        size_t dimensions, double *window, uint16_t *labels, size_t *n_clusters)

    # The quadtree method
    size_t TEXSEG_LEVEL_SIDE(size_t side, size_t level)
    enum: TEXSEG_MAX_LEVEL
    enum: TEXSEG_QUADTREE_MAX_CLASSES
    ctypedef enum texseg_features:
        TEXSEG_FEATURES_TEXTURE
        TEXSEG_FEATURES_INTENSITY
        TEXSEG_FEATURES_MEAN_VARIANCE
    ctypedef struct texseg_quadtree_settings:
        size_t size
        texseg_features features
        int top_level
        int stop_level
        size_t octaves
        size_t n_classes
        double window
        double compactness
    ctypedef struct texseg_quadtree_report:
        size_t size
        double *class_features
        uint16_t *level_labels
        size_t top_level, n_features
        size_t n_classes
        double window
    void texseg_quadtree_defaults(texseg_quadtree_settings *settings, size_t size)
    texseg_status texseg_quadtree_plan(
        texseg_context *context, const texseg_image *image,
        const texseg_quadtree_settings *settings, texseg_quadtree_report *report)
    texseg_status texseg_quadtree_segment(
        texseg_context *context, const texseg_image *image,
        const texseg_quadtree_settings *settings, uint16_t *labels, texseg_quadtree_report *report)
    texseg_status texseg_quadtree_refine(
        texseg_context *context, const texseg_image *image,
        const texseg_quadtree_settings *settings, const uint16_t *top_labels, uint16_t *labels)
    texseg_status texseg_quadtree_build(
        texseg_context *context, const texseg_image *image, size_t top_level, double *nodes)

    # Spectral histograms
    enum: TEXSEG_MAX_FILTERS
    enum: TEXSEG_MAX_BINS
    enum: TEXSEG_MAX_WINDOW
    enum: TEXSEG_MAX_REGIONS
    enum: TEXSEG_NO_BIN
    ctypedef enum texseg_filter_kind:
        TEXSEG_FILTER_INTENSITY
        TEXSEG_FILTER_GRADIENT
        TEXSEG_FILTER_LAPLACIAN
        TEXSEG_FILTER_GABOR
        TEXSEG_FILTER_KERNEL
    ctypedef struct texseg_filter:
        texseg_filter_kind kind
        size_t tone
        double scale
        double angle
        const double *kernel
        size_t rows, columns
    size_t texseg_default_filters(size_t bands, texseg_filter *filters)
    texseg_status texseg_bin_responses(
        texseg_context *context, const texseg_image *image, const texseg_filter *filters,
        size_t n_filters, size_t bins, int edges_given, double *edges, uint8_t *codes)
    ctypedef struct texseg_codes:
        const uint8_t *codes
        size_t n_filters, height, width, bins
    texseg_status texseg_sliding_histograms(
        texseg_context *context, const texseg_codes *codes, size_t window, size_t stride,
        float *out)
    texseg_status texseg_region_histograms(
        texseg_context *context, const texseg_codes *codes, const uint16_t *labels,
        size_t n_regions, double *out)
    ctypedef struct texseg_histogram_settings:
        size_t size
        const texseg_filter *filters
        size_t n_filters, bins
        size_t window
        size_t seed_window
        size_t n_classes
        double smoothness
        double growth
        double scale_weight, novelty_weight
        double seed_threshold
        int assign_all
        int localize
    ctypedef struct texseg_region:
        uint16_t id
        size_t seed_y, seed_x
        double threshold
    ctypedef struct texseg_histogram_report:
        size_t size
        texseg_region *regions
        double *histograms
        double *edges
        size_t n_regions
        double misfit, separation, boundary, area
        size_t window
    void texseg_histogram_defaults(texseg_histogram_settings *settings, size_t size)
    texseg_status texseg_histogram_segment(
        texseg_context *context, const texseg_image *image, const uint16_t *seeds,
        const texseg_histogram_settings *settings, uint16_t *labels,
        texseg_histogram_report *report)

    # The default method, and its models
    enum: TEXSEG_MAX_CLASSES
    enum: TEXSEG_CORRECTION_REACH
    enum: TEXSEG_MAX_IMAGES
    enum:
        TEXSEG_MAX_EXTRA_FEATURES
        TEXSEG_MAX_RECIPE_BYTES
    ctypedef struct texseg_feature_grid
    ctypedef struct texseg_extra_features:
        size_t size
        const texseg_feature_grid *const *grids
        const texseg_feature_grid *(*supply)(void *user, size_t image, size_t z) noexcept nogil
        void *user
        const char *recipe
        size_t grid, halo
    ctypedef struct texseg_texture_settings:
        size_t size
        size_t n_classes
        size_t max_classes
        double scale
        double smoothness
        uint64_t min_size
        int ignore_brightness
        double value_low, value_high
        const texseg_extra_features *extra_features
    void texseg_texture_defaults(texseg_texture_settings *settings, size_t size)
    ctypedef struct texseg_model:
        pass
    texseg_status texseg_segment(
        texseg_context *context, const texseg_image *image, const uint16_t *seeds,
        const texseg_texture_settings *settings, uint16_t *labels, float *confidence,
        texseg_model **model)
    texseg_status texseg_fit(
        texseg_context *context, const texseg_image *images, const uint16_t *const *seeds,
        size_t count, const texseg_texture_settings *settings, texseg_model **model)
    ctypedef struct texseg_predict_settings:
        size_t size
        double value_low, value_high
        uint64_t min_size
        int reject_unknown
        size_t inner_y, inner_x, inner_height, inner_width, inner_z, inner_depth
        const texseg_extra_features *extra_features
    void texseg_predict_defaults(texseg_predict_settings *settings, size_t size)
    texseg_status texseg_predict(
        texseg_context *context, const texseg_model *model, const texseg_image *image,
        const texseg_predict_settings *settings, uint16_t *labels, float *confidence)
    ctypedef struct texseg_evidence:
        double score, places, doubt, unfamiliar, too_dark, too_bright
        double if_reversed, if_halved, if_doubled
    ctypedef enum texseg_verdict:
        TEXSEG_FAMILIAR
        TEXSEG_UNSURE
        TEXSEG_OTHER_VALUE_RANGE
        TEXSEG_OTHER_BAND_ORDER
        TEXSEG_OTHER_MAGNIFICATION
        TEXSEG_OTHER_TEXTURE
    void texseg_evidence_add(texseg_evidence *total, const texseg_evidence *part)
    texseg_verdict texseg_evidence_verdict(const texseg_evidence *evidence)
    const char *texseg_verdict_message(texseg_verdict verdict)
    ctypedef struct texseg_hierarchy:
        pass
    ctypedef struct texseg_outputs:
        size_t size
        uint16_t *labels
        float *confidence
        float *(*probabilities)(void *user, size_t n_classes) noexcept nogil
        void *user
        float *novelty
        texseg_evidence *evidence
        texseg_hierarchy **hierarchy
    texseg_status texseg_hierarchy_cut(
        texseg_context *context, const texseg_hierarchy *hierarchy, size_t n_classes,
        const texseg_outputs *outputs, texseg_model **model)
    void texseg_hierarchy_destroy(texseg_hierarchy *hierarchy)
    ctypedef struct texseg_place:
        size_t image, y, x
    texseg_status texseg_find_distinct_places(
        texseg_context *context, const texseg_image *images, size_t count, size_t wanted,
        texseg_place *places, size_t *found)
    texseg_status texseg_segment_into(
        texseg_context *context, const texseg_image *image, const uint16_t *seeds,
        const texseg_texture_settings *settings, const texseg_outputs *outputs,
        texseg_model **model)
    texseg_status texseg_predict_into(
        texseg_context *context, const texseg_model *model, const texseg_image *image,
        const uint16_t *seeds, const texseg_predict_settings *settings,
        const texseg_outputs *outputs)
    enum: TEXSEG_MAX_NAME_BYTES
    const double TEXSEG_SPACING_RATIO
    ctypedef struct texseg_metadata:
        size_t size
        const char *const *names
        const uint32_t *colours
        double spacing_y, spacing_x
        const char *unit
        double spacing_z
    ctypedef struct texseg_model_info:
        texseg_dtype dtype
        size_t bands, n_classes
        const uint16_t *ids
        size_t scale
        uint64_t min_size
        size_t grid, halo
        int pixel_classifier, knows_novelty
        const texseg_metadata *metadata
        unsigned withstands
        const float *validation
        size_t weakest_image
        float weakest_accuracy
        int for_volumes
        size_t depth_halo
        double value_low, value_high
        size_t extra_features
        const char *recipe
        float extra_weight
        size_t unmasked_halo
    const texseg_model_info *texseg_model_describe(const texseg_model *model)
    const void *texseg_model_save(const texseg_model *model, size_t *size)
    texseg_status texseg_model_load(
        texseg_context *context, const void *bytes, size_t size, texseg_model **model)
    texseg_status texseg_model_with_metadata(
        texseg_context *context, const texseg_model *model, const texseg_metadata *metadata,
        texseg_model **copy)
    texseg_status texseg_model_check_spacing(
        texseg_context *context, const texseg_model *model, double spacing_y, double spacing_x)
    void texseg_model_destroy(texseg_model *model)

    # Volumes
    ctypedef struct texseg_volume:
        texseg_image slice
        size_t depth
        ptrdiff_t slice_stride, mask_slice_stride
        double spacing[3]
    texseg_status texseg_segment_volume(
        texseg_context *context, const texseg_volume *volume, const uint16_t *seeds,
        const texseg_texture_settings *settings, const texseg_outputs *outputs,
        texseg_model **model)
    texseg_status texseg_fit_volumes(
        texseg_context *context, const texseg_volume *volumes, const uint16_t *const *seeds,
        size_t count, const texseg_texture_settings *settings, texseg_model **model)
    texseg_status texseg_predict_volume(
        texseg_context *context, const texseg_model *model, const texseg_volume *volume,
        const uint16_t *seeds, const texseg_predict_settings *settings,
        const texseg_outputs *outputs)

    # The default method's features
    ctypedef struct texseg_painter:
        pass
    texseg_status texseg_painter_create(
        texseg_context *context, const texseg_image *image,
        const texseg_texture_settings *settings, texseg_painter **painter)
    texseg_status texseg_painter_update(
        texseg_context *context, const texseg_painter *painter, const uint16_t *seeds,
        const texseg_outputs *outputs, texseg_model **model)
    void texseg_painter_destroy(texseg_painter *painter)

    ctypedef struct texseg_feature_grid:
        size_t size
        size_t shape[3]
        double step[3]
        size_t n_features
        const void *values
        float quantum
        ptrdiff_t strides[3]
        ptrdiff_t feature_stride
        const float *weights
        const uint8_t *mask
        const char *const *names
    ctypedef struct texseg_feature_set:
        pass
    texseg_status texseg_extract_features(
        texseg_context *context, const texseg_image *image,
        const texseg_texture_settings *settings, texseg_feature_set **features)
    const texseg_feature_grid *texseg_feature_set_grid(
        const texseg_feature_set *features, size_t index)
    void texseg_feature_set_destroy(texseg_feature_set *features)
    texseg_status texseg_upsample_grid(
        texseg_context *context, const texseg_feature_grid *grid, const size_t *shape,
        const uint8_t *mask, size_t pixel_stride, float *out)
