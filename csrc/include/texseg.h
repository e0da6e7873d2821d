/* texseg: split an image into regions of like texture. Valid as C99 and as C++.
 *
 * Ownership. The caller owns every buffer that it passes, outputs included. The library keeps no
 * pointer to them after a call, and never writes to an input. Outputs are packed row by row.
 *
 * Threads. There is no global state. A context serves one call at a time; any number of contexts
 * may work at once, on the same inputs too. Threads started by a call have ended when it returns,
 * so fork() is safe between calls. Callbacks run only on the calling thread.
 *
 * Errors. Nothing prints or aborts. After a status other than TEXSEG_OK the outputs are undefined,
 * nothing has leaked, the context still works, and texseg_context_message() names the cause.
 *
 * Results are identical at every thread count and CPU level.
 */
#ifndef TEXSEG_H
#define TEXSEG_H

#include <stddef.h>
#include <stdint.h>

#if defined(TEXSEG_EXPORTING) && defined(_WIN32)
#define TEXSEG_API __declspec(dllexport)
#elif defined(TEXSEG_EXPORTING) && defined(__GNUC__)
#define TEXSEG_API __attribute__((visibility("default")))
#else
#define TEXSEG_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define TEXSEG_MAX_BANDS 1024
#define TEXSEG_MAX_THREADS 256

/* ---- Statuses and contexts ---- */

typedef enum texseg_status {
    TEXSEG_OK = 0,
    TEXSEG_INVALID_ARGUMENT,
    TEXSEG_OUT_OF_MEMORY,
    TEXSEG_CANCELLED
} texseg_status;

typedef enum texseg_cpu_level {
    TEXSEG_CPU_BASELINE = 0,
    TEXSEG_CPU_AVX2,
    TEXSEG_CPU_AVX512
} texseg_cpu_level;

/* `allocate` returns NULL on failure. No alignment is needed. */
typedef struct texseg_allocator {
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
    void *user;
} texseg_allocator;

/* Told the stage's name and the share of it that is done. Returns nonzero to cancel. Without
 * seeds, texseg_segment reports "phases" before it takes the memory of the pixel classifier. */
typedef int (*texseg_progress)(void *user, const char *stage, double done);

typedef struct texseg_context texseg_context;

/* Both return static strings. */
TEXSEG_API const char *texseg_version(void);
TEXSEG_API const char *texseg_status_name(texseg_status status);

/* A context with one thread and the best CPU level, or NULL if memory is short. The allocator is
 * copied; NULL means malloc and free. */
TEXSEG_API texseg_context *texseg_context_create(const texseg_allocator *allocator);
TEXSEG_API void texseg_context_destroy(texseg_context *context);

/* The most threads that a call may use, its caller included. Clamped to 1..TEXSEG_MAX_THREADS. */
TEXSEG_API void texseg_context_set_threads(texseg_context *context, size_t threads);
/* If `keep` is nonzero, large blocks of working memory are used again, within a call and by the
 * next, which saves about a tenth of the time for tiles or frames of one size. The context then
 * holds up to the peak of its calls, until it is destroyed or `keep` is 0. */
TEXSEG_API void texseg_context_keep_memory(texseg_context *context, int keep);
/* Uses no level above `cap`. Returns the level now in use. */
TEXSEG_API texseg_cpu_level texseg_context_cap_cpu(texseg_context *context, texseg_cpu_level cap);
TEXSEG_API void texseg_context_set_progress(texseg_context *context, texseg_progress progress,
                                            void *user);
/* For the progress callback: the share of the whole call that is done. It never falls, and is 1 at
 * the last report. Only the default method's functions keep it; during the others it is 0. */
TEXSEG_API double texseg_context_share_done(const texseg_context *context);
/* Why the last call failed, or "". The context owns the text, until its next call. */
TEXSEG_API const char *texseg_context_message(const texseg_context *context);

/* ---- Images ---- */

typedef enum texseg_dtype {
    TEXSEG_UINT8 = 0,
    TEXSEG_INT8,
    TEXSEG_UINT16,
    TEXSEG_INT16,
    TEXSEG_UINT32,
    TEXSEG_INT32,
    TEXSEG_UINT64,
    TEXSEG_INT64,
    TEXSEG_FLOAT16,
    TEXSEG_FLOAT32,
    TEXSEG_FLOAT64
} texseg_dtype;

/* A view of the caller's pixels. Strides are in bytes and may be negative, zero or unaligned.
 * A pixel counts if its mask byte is nonzero and all its bands are finite. */
typedef struct texseg_image {
    const void *data;
    texseg_dtype dtype;
    int byte_swapped; /* nonzero if the byte order is not this machine's */
    size_t height, width, bands;
    ptrdiff_t row_stride, column_stride, band_stride;
    const uint8_t *mask; /* NULL for none */
    ptrdiff_t mask_row_stride, mask_column_stride;
} texseg_image;

/* A view of packed pixels with interleaved bands and no mask. */
TEXSEG_API texseg_image texseg_packed_image(const void *data, texseg_dtype dtype, size_t height,
                                            size_t width, size_t bands);

/* Writes valid[height][width]: 1 where a pixel counts, else 0. */
TEXSEG_API texseg_status texseg_valid_pixels(texseg_context *context, const texseg_image *image,
                                             uint8_t *valid);

/* ---- Label images: uint16_t[height][width], 0 for masked or unassigned ---- */

/* Writes areas[id_limit] and means[id_limit][bands] for the ids below `id_limit`, which must be
 * all that occur. The means of id 0 and of absent ids are 0. */
TEXSEG_API texseg_status texseg_class_means(texseg_context *context, const texseg_image *image,
                                            const uint16_t *labels, size_t id_limit,
                                            uint64_t *areas, double *means);

/* Numbers the 8-connected regions of equal nonzero label from 1, in the order of their first
 * pixels. Writes regions[height][width], 0 where the label is 0, and their count. */
TEXSEG_API texseg_status texseg_connected_regions(texseg_context *context, const uint16_t *labels,
                                                  size_t height, size_t width, uint32_t *regions,
                                                  size_t *count);

/* ---- Measuring regions, in an image or a volume ----
 *
 * Coordinates are indices (z, y, x), with z = 0 in an image. */

typedef struct texseg_component {
    uint64_t pixels;
    double centroid[3];
    double covariance[6];       /* of its pixels' coordinates: zz, yy, xx, zy, zx, yx */
    double confidence;          /* the mean, or 0 if none was given */
    uint32_t first[3];          /* its first pixel */
    uint32_t start[3], stop[3]; /* its bounding box, which ends just before `stop` */
    uint16_t label;
} texseg_component;

typedef struct texseg_region_table {
    size_t count, bands;
    texseg_component *regions; /* [count], in the order of their first pixels */
    double *means;             /* [count][bands] */
} texseg_region_table;

/* Measures the regions of equal nonzero label, in which pixels may share just a corner. `image` is
 * the first of `depth` slices that lie `slice_stride` bytes apart; its mask is not read. `labels`,
 * `confidence` and `numbers` are [depth][height][width], and the last two may be NULL. Writes each
 * pixel's region, from 1, to `numbers`, and a new table, or NULL on failure. */
TEXSEG_API texseg_status texseg_measure_regions(texseg_context *context, const texseg_image *image,
                                                size_t depth, ptrdiff_t slice_stride,
                                                const uint16_t *labels, const float *confidence,
                                                uint32_t *numbers, texseg_region_table **table);
TEXSEG_API void texseg_region_table_destroy(texseg_region_table *table);

typedef struct texseg_region_shape {
    double size;                /* the area or the volume */
    double equivalent_diameter; /* of the disc or the ball of that size */
    /* The longest axis over the shortest, of the ellipse or ellipsoid that has its covariance. It
     * is 1 for one pixel, and infinite if the pixels lie in a line or, in a volume, a plane. */
    double elongation;
} texseg_region_shape;

/* Takes the spacing along each axis. That of z is 0 for an image. */
TEXSEG_API texseg_region_shape texseg_shape_of_region(const texseg_component *region, double z,
                                                      double y, double x);

/* ---- The prolate spheroidal filter bank (Spann 1985, section 5.2) ----
 *
 * Octave k, from 1, gives seven features a band: the envelopes of six quadrature filters, tuned to
 * (3, 1), (-3, 1), (3, 3), (-3, 3), (1, 3) and (-1, 3) times pi / 2^(k + 1) radians a pixel across
 * and down, and then one low-pass output. Every filter has unit energy. */

#define TEXSEG_MAX_OCTAVES 5
#define TEXSEG_FEATURES_PER_OCTAVE 7
#define TEXSEG_PROLATE_TAP_COUNT(octave) (((size_t)8 << (octave)) - 1)

/* Writes taps[5][TEXSEG_PROLATE_TAP_COUNT(octave)], of which the filters are outer products: the
 * low-pass filter, then the real and imaginary parts of those tuned to 1 and to 3. */
TEXSEG_API texseg_status texseg_prolate_taps(texseg_context *context, size_t octave, double *taps);

/* Writes features[bands][octaves][7][height][width], in the image's units. */
TEXSEG_API texseg_status texseg_prolate_features(texseg_context *context, const texseg_image *image,
                                                 size_t octaves, float *features);

/* ---- Local centroid clustering (Spann 1985, sections 3.5.3 and 5.3.2) ---- */

#define TEXSEG_MAX_CLUSTERS 2048

/* Clusters points[count][dimensions], with positive weights[count] or NULL for equal ones.
 * `*window` is the window's radius; if it is 0, the radius grows until the partition settles, and
 * is written back. Writes labels[count], from 1 by falling number of points, and how many clusters
 * there are. */
TEXSEG_API texseg_status texseg_cluster(texseg_context *context, const double *points,
                                        const double *weights, size_t count, size_t dimensions,
                                        double *window, uint16_t *labels, size_t *n_clusters);

/* ---- The quadtree method (Spann 1985) ----
 *
 * Level k of a quadtree has TEXSEG_LEVEL_SIDE(height, k) x TEXSEG_LEVEL_SIDE(width, k) nodes. */

#define TEXSEG_LEVEL_SIDE(side, level) ((((size_t)(side) - 1) >> (level)) + 1)
#define TEXSEG_MAX_LEVEL 12
#define TEXSEG_QUADTREE_MAX_CLASSES 256

typedef enum texseg_features {
    TEXSEG_FEATURES_TEXTURE = 0,  /* the prolate bank on each band */
    TEXSEG_FEATURES_INTENSITY,    /* the bands as they are */
    TEXSEG_FEATURES_MEAN_VARIANCE /* each band, then the size of its high-pass part */
} texseg_features;

typedef struct texseg_quadtree_settings {
    size_t size; /* of this struct, as the caller knows it */
    texseg_features features;
    int top_level;      /* the quadtree's height; -1 to suit the image */
    int stop_level;     /* below it, boundaries are interpolated and no longer estimated */
    size_t octaves;     /* of the texture features */
    size_t n_classes;   /* 0 to find the count */
    double window;      /* the clustering radius, in top nodes' noise deviations; 0 to find it */
    double compactness; /* the least that a region needs (equation 3.35); 0 for no check */
} texseg_quadtree_settings;

typedef struct texseg_quadtree_report {
    size_t size; /* of this struct, as the caller knows it */
    /* Buffers to fill, or NULL. */
    double *class_features; /* room for [TEXSEG_QUADTREE_MAX_CLASSES][n_features] mean features */
    uint16_t *level_labels; /* the labels of levels 1 to top_level, one level after another */
    /* Set by texseg_quadtree_plan and texseg_quadtree_segment. */
    size_t top_level, n_features;
    /* Set by texseg_quadtree_segment. */
    size_t n_classes;
    double window;
} texseg_quadtree_report;

/* Call as texseg_quadtree_defaults(&settings, sizeof settings). Below, NULL settings mean these. */
TEXSEG_API void texseg_quadtree_defaults(texseg_quadtree_settings *settings, size_t size);

/* Checks the settings and reports the sizes that they lead to. It reads the image only to
 * choose the top level. */
TEXSEG_API texseg_status texseg_quadtree_plan(texseg_context *context, const texseg_image *image,
                                              const texseg_quadtree_settings *settings,
                                              texseg_quadtree_report *report);

/* Writes labels[height][width], from 1 by falling area. `report` may be NULL. */
TEXSEG_API texseg_status texseg_quadtree_segment(texseg_context *context, const texseg_image *image,
                                                 const texseg_quadtree_settings *settings,
                                                 uint16_t *labels, texseg_quadtree_report *report);

/* Boundary estimation alone: brings `top_labels`, the classes of the top level's nodes (1 to
 * TEXSEG_QUADTREE_MAX_CLASSES), down to labels[height][width], keeping their ids. */
TEXSEG_API texseg_status texseg_quadtree_refine(texseg_context *context, const texseg_image *image,
                                                const texseg_quadtree_settings *settings,
                                                const uint16_t *top_labels, uint16_t *labels);

/* Quadtree smoothing alone: writes levels 1 to `top_level`, each as [rows][columns][bands], one
 * after another. */
TEXSEG_API texseg_status texseg_quadtree_build(texseg_context *context, const texseg_image *image,
                                               size_t top_level, double *nodes);

/* ---- Spectral histograms (Liu, Wang and Srivastava 2001) ----
 *
 * A spectral histogram is [n_filters][bins]: the share of pixels whose response to each filter
 * falls in each bin. Distances are the mean over filters of the sum of (a - b)^2 / (a + b): 0 to 2.
 */

#define TEXSEG_MAX_FILTERS 64
#define TEXSEG_MAX_BINS 64
#define TEXSEG_MAX_WINDOW 255
#define TEXSEG_MAX_REGIONS 255
#define TEXSEG_NO_BIN 255

typedef enum texseg_filter_kind {
    TEXSEG_FILTER_INTENSITY = 0,
    TEXSEG_FILTER_GRADIENT,  /* backward differences, along `angle` */
    TEXSEG_FILTER_LAPLACIAN, /* of a Gaussian whose deviation is `scale` */
    TEXSEG_FILTER_GABOR,     /* even, of wavelength `scale`, with its wave running along `angle` */
    TEXSEG_FILTER_KERNEL     /* convolution with `kernel` */
} texseg_filter_kind;

typedef struct texseg_filter {
    texseg_filter_kind kind;
    /* What is filtered. Tone 0 is the mean of the bands. Tone k weighs band b of n by
     * cos(pi k (b + 1/2) / n) times sqrt(2) / n; for RGB, tones 1 and 2 are opponent colours. */
    size_t tone;
    double scale;         /* in pixels */
    double angle;         /* in degrees, anticlockwise from the horizontal */
    const double *kernel; /* [rows][columns], centred on (rows / 2, columns / 2) */
    size_t rows, columns;
} texseg_filter;

/* Writes the default filters for so many bands, at most TEXSEG_MAX_FILTERS. Returns their number.
 */
TEXSEG_API size_t texseg_default_filters(size_t bands, texseg_filter *filters);

/* Filters an image and writes each response's bin to codes[n_filters][height][width], with
 * TEXSEG_NO_BIN where a pixel does not count. edges[n_filters][bins - 1] part the bins, in the
 * image's units. They are read if `edges_given`, and otherwise chosen and written. */
TEXSEG_API texseg_status texseg_bin_responses(texseg_context *context, const texseg_image *image,
                                              const texseg_filter *filters, size_t n_filters,
                                              size_t bins, int edges_given, double *edges,
                                              uint8_t *codes);

/* A view of binned responses. A code of `bins` or more counts in no bin. */
typedef struct texseg_codes {
    const uint8_t *codes; /* [n_filters][height][width] */
    size_t n_filters, height, width, bins;
} texseg_codes;

/* The histograms of the odd `window`s centred on every `stride`-th pixel from the first, cut at the
 * image's edges: out[n_filters][ceil(height / stride)][ceil(width / stride)][bins]. The first
 * filter's codes say which pixels count; a window with none gives zeros. The cost does not depend
 * on the window. */
TEXSEG_API texseg_status texseg_sliding_histograms(texseg_context *context,
                                                   const texseg_codes *codes, size_t window,
                                                   size_t stride, float *out);

/* The histogram of each label from 1 to `n_regions`: out[n_regions][n_filters][bins]. */
TEXSEG_API texseg_status texseg_region_histograms(texseg_context *context,
                                                  const texseg_codes *codes, const uint16_t *labels,
                                                  size_t n_regions, double *out);

typedef struct texseg_histogram_settings {
    size_t size;                  /* of this struct, as the caller knows it */
    const texseg_filter *filters; /* NULL for the default ones */
    size_t n_filters, bins;
    size_t window;                       /* W(s), odd; 0 to suit the image */
    size_t seed_window;                  /* W(a), odd and larger; 0 for half as large again */
    size_t n_classes;                    /* 0 to find the count */
    double smoothness;                   /* lambda Gamma, 0 to 1 */
    double growth;                       /* lambda B, at least 1 */
    double scale_weight, novelty_weight; /* lambda A and lambda C, 0 to 1 */
    double seed_threshold;               /* T(A) */
    int assign_all;                      /* nonzero to leave no background */
    int localize;                        /* nonzero to refine boundaries by template matching */
} texseg_histogram_settings;

typedef struct texseg_region {
    uint16_t id;
    size_t seed_y, seed_x; /* the centre of its first window, or one of its seed pixels */
    double threshold;      /* T(i) */
} texseg_region;

typedef struct texseg_histogram_report {
    size_t size; /* of this struct, as the caller knows it */
    /* Buffers to fill, or NULL. Regions come in the order of their ids. */
    texseg_region *regions; /* room for TEXSEG_MAX_REGIONS */
    double *histograms;     /* room for [TEXSEG_MAX_REGIONS][n_filters][bins] */
    double *edges;          /* [n_filters][bins - 1] */
    /* Set by the call. The doubles are the sums in equation 2. */
    size_t n_regions;
    double misfit, separation, boundary, area;
    size_t window; /* W(s), as given or chosen */
} texseg_histogram_report;

/* Call as texseg_histogram_defaults(&settings, sizeof settings). NULL settings mean these. */
TEXSEG_API void texseg_histogram_defaults(texseg_histogram_settings *settings, size_t size);

/* Writes labels[height][width], with 0 for the background. `seeds` is NULL, to find regions and
 * number them by falling area, or [height][width] with up to TEXSEG_MAX_REGIONS ids, which are
 * kept, and 0 elsewhere. `report` may be NULL. */
TEXSEG_API texseg_status texseg_histogram_segment(texseg_context *context,
                                                  const texseg_image *image, const uint16_t *seeds,
                                                  const texseg_histogram_settings *settings,
                                                  uint16_t *labels,
                                                  texseg_histogram_report *report);

/* ---- The default method, and its models ---- */

#define TEXSEG_MAX_CLASSES 255
#define TEXSEG_MAX_IMAGES 10000

#define TEXSEG_MAX_EXTRA_FEATURES 4096
#define TEXSEG_MAX_RECIPE_BYTES 262144

struct texseg_feature_grid;

/* Features of the caller's own, such as a network's. Each image has one grid, whose nodes cover it
 * at any step and whose values are finite where pixels count. Its `weights`, `mask` and `names` are
 * not read. Start from {0}, and set `size` and one of `grids` and `supply`. */
typedef struct texseg_extra_features {
    size_t size;
    /* One for each image. That of a volume has a layer of nodes for each slice. */
    const struct texseg_feature_grid *const *grids;
    /* Or this is asked for each image or slice when it is needed, perhaps more than once. The grid
     * has one layer, and must last until it is asked again. NULL fails the call. */
    const struct texseg_feature_grid *(*supply)(void *user, size_t image, size_t z);
    void *user;
    /* A fit notes these in its model. `recipe` is any text that says how to make the features
     * again, or NULL. `grid` and `halo` say how local they are, as in texseg_model_info, or are 0.
     */
    const char *recipe;
    size_t grid, halo;
} texseg_extra_features;

typedef struct texseg_texture_settings {
    size_t size;
    size_t n_classes;      /* exactly this many; 0 finds the count */
    size_t max_classes;    /* 0 for no bound */
    double scale;          /* the size of the texture's grain in pixels, up to 1024; 0 chooses it */
    double smoothness;     /* 0 to 100; 1 by default */
    uint64_t min_size;     /* the fewest pixels of a connected region; 0 for no limit */
    int ignore_brightness; /* nonzero to disregard brightness, contrast and shading */
    /* The values of black and white, noted in the model. Both 0 means the range of an 8- or 16-bit
     * type, or 0 to 1 for floats that lie there. */
    double value_low, value_high;
    const texseg_extra_features *extra_features; /* NULL for none */
} texseg_texture_settings;

/* Pass sizeof *settings. */
TEXSEG_API void texseg_texture_defaults(texseg_texture_settings *settings, size_t size);

/* A model never changes, so any number of contexts may use one at once. It is allocated by the
 * allocator of the context that made it, which must outlive it; the context need not. */
typedef struct texseg_model texseg_model;

/* Writes labels[height][width]: classes numbered from 1 by falling area or, with
 * seeds[height][width] (0 where unmarked), their ids. These may be NULL: `seeds`; `settings`, for
 * the defaults; confidence[height][width], which gets values from 0 to 1; and `model`, which gets a
 * model for the caller to destroy, or NULL on failure or if no pixel counts. */
TEXSEG_API texseg_status texseg_segment(texseg_context *context, const texseg_image *image,
                                        const uint16_t *seeds,
                                        const texseg_texture_settings *settings, uint16_t *labels,
                                        float *confidence, texseg_model **model);

/* Makes one model, for the caller to destroy, from `count` images of one dtype and band count.
 * `seeds`, or any of seeds[count], may be NULL. With none at all, classes common to the images are
 * found. *model is NULL on failure. */
TEXSEG_API texseg_status texseg_fit(texseg_context *context, const texseg_image *images,
                                    const uint16_t *const *seeds, size_t count,
                                    const texseg_texture_settings *settings, texseg_model **model);

typedef struct texseg_predict_settings {
    size_t size;
    /* The image's values of black and white. Both 0 means those of the model, whose dtype the image
     * must then have. */
    double value_low, value_high;
    uint64_t min_size;  /* 0 for the model's; 1 for no limit */
    int reject_unknown; /* nonzero to give 0 to pixels whose novelty is above 1 */
    /* The rectangle that evidence is taken from, such as a tile without its halo. All 0 means the
     * whole image. */
    size_t inner_y, inner_x, inner_height, inner_width;
    size_t inner_z, inner_depth;                 /* and of a volume, the slices; both 0 means all */
    const texseg_extra_features *extra_features; /* just if the model was fitted with some */
} texseg_predict_settings;

/* Pass sizeof *settings. */
TEXSEG_API void texseg_predict_defaults(texseg_predict_settings *settings, size_t size);

/* Writes labels[height][width] and, unless it is NULL, confidence[height][width]. */
TEXSEG_API texseg_status texseg_predict(texseg_context *context, const texseg_model *model,
                                        const texseg_image *image,
                                        const texseg_predict_settings *settings, uint16_t *labels,
                                        float *confidence);

/* Evidence that a model's labels for an image are wrong. That of the tiles of an image, or of the
 * slices of a stack, adds up to exactly that of the whole. A model of format 1 gives zeros. */
typedef struct texseg_evidence {
    double score;  /* the highest novelty, if its map was asked for: above 1 for a defect */
    double places; /* how many were sampled. Each adds 0 to 1 to every sum below */
    double doubt, unfamiliar, too_dark, too_bright;
    double if_reversed, if_halved, if_doubled; /* `unfamiliar`, with other bands or another size */
} texseg_evidence;

/* Any but the first says that the labels are likely to be wrong, and names the likeliest cause. */
typedef enum texseg_verdict {
    TEXSEG_FAMILIAR = 0,
    TEXSEG_UNSURE,
    TEXSEG_OTHER_VALUE_RANGE,
    TEXSEG_OTHER_BAND_ORDER,
    TEXSEG_OTHER_MAGNIFICATION,
    TEXSEG_OTHER_TEXTURE
} texseg_verdict;

/* Start `total` from {0}. */
TEXSEG_API void texseg_evidence_add(texseg_evidence *total, const texseg_evidence *part);
TEXSEG_API texseg_verdict texseg_evidence_verdict(const texseg_evidence *evidence);
/* A static string that gives the cause and its remedy, or "" for TEXSEG_FAMILIAR. */
TEXSEG_API const char *texseg_verdict_message(texseg_verdict verdict);

/* The analysis of an image without seeds, from which any count of classes is quickly reached. It
 * never changes. The image's samples, or the painter that it came from, must outlive it unchanged.
 */
typedef struct texseg_hierarchy texseg_hierarchy;

/* Where the results of a labelling go. Start from {0}, and set `size` and those that you want.
 * Later versions may add fields at the end. */
typedef struct texseg_outputs {
    size_t size;       /* of this struct, as the caller knows it */
    uint16_t *labels;  /* [height][width]; required */
    float *confidence; /* [height][width] */
    /* The number of classes may not be known before the call, so this is asked once for room for
     * probabilities[height][width][n_classes]. It returns NULL if memory is short. Classes come in
     * the order of the model's ids. A pixel that counts has a sum of 1, and any other has zeros.
     * The likeliest class is the label, but for seeds, min_size and reject_unknown. */
    float *(*probabilities)(void *user, size_t n_classes);
    void *user;
    /* These two are for texseg_predict_into alone. novelty[height][width] is how unlike the
     * training data each pixel is: above 1 is beyond what the fit saw, and 0 where a pixel does not
     * count. A model of format 1 has none. */
    float *novelty;
    texseg_evidence *evidence;
    /* Without seeds, texseg_segment_into and texseg_painter_update set this to a hierarchy for the
     * caller to destroy. With seeds, on failure or if no pixel counts, they set it to NULL. */
    texseg_hierarchy **hierarchy;
} texseg_outputs;

/* As texseg_segment, with any of the outputs. */
TEXSEG_API texseg_status texseg_segment_into(texseg_context *context, const texseg_image *image,
                                             const uint16_t *seeds,
                                             const texseg_texture_settings *settings,
                                             const texseg_outputs *outputs, texseg_model **model);

/* Gives what texseg_segment_into would with this `n_classes` and no `max_classes`. */
TEXSEG_API texseg_status texseg_hierarchy_cut(texseg_context *context,
                                              const texseg_hierarchy *hierarchy, size_t n_classes,
                                              const texseg_outputs *outputs, texseg_model **model);

/* NULL is allowed. */
TEXSEG_API void texseg_hierarchy_destroy(texseg_hierarchy *hierarchy);

/* A pixel of one of several images. */
typedef struct texseg_place {
    size_t image, y, x;
} texseg_place;

/* For choosing what to fit on, among images of one dtype and band count. Writes up to `wanted`
 * places whose textures are as unlike one another as can be found cheaply, and how many there are.
 * Each is the middle of a block of 32 x 32 pixels in which some pixel counts. */
TEXSEG_API texseg_status texseg_find_distinct_places(texseg_context *context,
                                                     const texseg_image *images, size_t count,
                                                     size_t wanted, texseg_place *places,
                                                     size_t *found);

#define TEXSEG_CORRECTION_REACH 128 /* pixels; it adds to a model's halo */

/* As texseg_predict, with any of the outputs. `seeds` is NULL, or [height][width] of the model's
 * ids and 0 elsewhere. A seeded pixel that counts gets its id and a confidence of 1, and its region
 * is exempt from min_size. A stroke in a wrong patch also spreads through it, up to
 * TEXSEG_CORRECTION_REACH. Seeds teach the model nothing. */
TEXSEG_API texseg_status texseg_predict_into(texseg_context *context, const texseg_model *model,
                                             const texseg_image *image, const uint16_t *seeds,
                                             const texseg_predict_settings *settings,
                                             const texseg_outputs *outputs);

#define TEXSEG_MAX_NAME_BYTES 255
/* Pixel sizes within this ratio count as one, since rounding and calibration differ as much. */
#define TEXSEG_SPACING_RATIO 1.05

/* What a model remembers for people. No label depends on it. Start from {0}, and set `size` and
 * what you know. Text is UTF-8 of at most TEXSEG_MAX_NAME_BYTES, without control characters. Later
 * versions may add fields at the end. */
typedef struct texseg_metadata {
    size_t size;
    const char *const *names;    /* [n_classes] by rising id; NULL or "" for none */
    const uint32_t *colours;     /* [n_classes] of 0xFFRRGGBB; 0 for none */
    double spacing_y, spacing_x; /* a pixel's height and width; 0 if they are not known */
    const char *unit;            /* of those, such as "nm" */
    double spacing_z;            /* from slice to slice, for a model of volumes; else 0 */
} texseg_metadata;

/* Ways in which images of one sample differ, as flags. */
typedef enum texseg_change {
    TEXSEG_CHANGE_EXPOSURE = 1, /* and contrast */
    TEXSEG_CHANGE_FOCUS = 2,
    TEXSEG_CHANGE_NOISE = 4,
    TEXSEG_CHANGE_ROTATION = 8
} texseg_change;

/* Later versions may add fields at the end. */
typedef struct texseg_model_info {
    texseg_dtype dtype;
    size_t bands, n_classes;
    const uint16_t *ids; /* [n_classes], rising */
    size_t scale;        /* the side of a cell, in pixels */
    uint64_t min_size;
    /* Unless min_size applies, a part of an image that starts at multiples of `grid` gets the
     * labels of the whole, but for `halo` pixels along its cut edges. */
    size_t grid, halo;
    int pixel_classifier; /* nonzero if it has one, which takes about four times the memory */
    int knows_novelty;    /* nonzero if it can measure novelty, as one of format 1 cannot */
    const texseg_metadata *metadata; /* neither it nor any pointer in it is NULL */
    unsigned withstands;             /* the texseg_change flags that it was trained to disregard */
    /* [n_classes]: each class's intersection over union on seeds that were left out of a quick fit,
     * or below 0 if it has too few to leave any out. NULL without seeds of two classes. */
    const float *validation;
    /* Of several seeded images, the one whose left-out seeds got the worst labels, from 1, and the
     * share of them that were right. Else 0. */
    size_t weakest_image;
    float weakest_accuracy;
    int for_volumes;   /* nonzero if it was fitted to volumes, and so labels nothing else */
    size_t depth_halo; /* as `halo`, in slices. A part may start at any slice */
    double value_low, value_high; /* its black and white; equal if they are not known */
    size_t extra_features;        /* how many it needs, or 0 */
    const char *recipe;           /* of those, or "" */
    float extra_weight;           /* their say in its labels; 0 if held-out seeds showed no use */
    size_t unmasked_halo;         /* enough in place of `halo` if all pixels count */
} texseg_model_info;

/* The model owns what both return. The second gives the bytes of its file, for the caller to store.
 */
TEXSEG_API const texseg_model_info *texseg_model_describe(const texseg_model *model);
TEXSEG_API const void *texseg_model_save(const texseg_model *model, size_t *size);

/* Checks and copies the bytes of a model file. *model is for the caller to destroy, or NULL. */
TEXSEG_API texseg_status texseg_model_load(texseg_context *context, const void *bytes, size_t size,
                                           texseg_model **model);

/* Copies a model, with `metadata` in place of its own; NULL gives none. *copy is for the caller to
 * destroy, or NULL on failure. */
TEXSEG_API texseg_status texseg_model_with_metadata(texseg_context *context,
                                                    const texseg_model *model,
                                                    const texseg_metadata *metadata,
                                                    texseg_model **copy);

/* Call this before predicting an image whose pixel size you know, in the model's unit. It fails,
 * and names both sizes, if the model was fitted at another. */
TEXSEG_API texseg_status texseg_model_check_spacing(texseg_context *context,
                                                    const texseg_model *model, double spacing_y,
                                                    double spacing_x);

/* NULL is allowed. */
TEXSEG_API void texseg_model_destroy(texseg_model *model);

/* ---- Volumes ----
 *
 * These do for a volume what their namesakes do for an image. Seeds and outputs have one more axis,
 * [depth][height][width], and min_size counts the voxels of 26-connected regions. */

/* A view of the caller's voxels. Strides are in bytes, as an image's are. */
typedef struct texseg_volume {
    texseg_image slice; /* the first one */
    size_t depth;
    ptrdiff_t slice_stride, mask_slice_stride;
    double spacing[3]; /* of the voxels along z, y and x, in any one unit */
} texseg_volume;

TEXSEG_API texseg_status texseg_segment_volume(texseg_context *context, const texseg_volume *volume,
                                               const uint16_t *seeds,
                                               const texseg_texture_settings *settings,
                                               const texseg_outputs *outputs, texseg_model **model);

/* The volumes must have one spacing, which the model notes in its metadata. */
TEXSEG_API texseg_status texseg_fit_volumes(texseg_context *context, const texseg_volume *volumes,
                                            const uint16_t *const *seeds, size_t count,
                                            const texseg_texture_settings *settings,
                                            texseg_model **model);

/* It refuses another spacing than the one in the model's metadata, if that has any. A model of
 * images labels each slice by itself. Seeds spread within their own slices. */
TEXSEG_API texseg_status texseg_predict_volume(texseg_context *context, const texseg_model *model,
                                               const texseg_volume *volume, const uint16_t *seeds,
                                               const texseg_predict_settings *settings,
                                               const texseg_outputs *outputs);

/* ---- Seeds, again and again ---- */

/* A copy of an image, with its features. Like a model, it never changes, and needs only its
 * allocator to outlive it. */
typedef struct texseg_painter texseg_painter;

/* *painter is for the caller to destroy, or NULL on failure. */
TEXSEG_API texseg_status texseg_painter_create(texseg_context *context, const texseg_image *image,
                                               const texseg_texture_settings *settings,
                                               texseg_painter **painter);

/* Gives what texseg_segment_into would for the painter's image and settings, in less time. */
TEXSEG_API texseg_status texseg_painter_update(texseg_context *context,
                                               const texseg_painter *painter, const uint16_t *seeds,
                                               const texseg_outputs *outputs, texseg_model **model);

/* NULL is allowed. */
TEXSEG_API void texseg_painter_destroy(texseg_painter *painter);

/* ---- The default method's features ---- */

/* Features at the nodes of a regular grid. Axes are (z, y, x), and an image has one node along z.
 * Along an axis, node i covers the pixels from i * step to (i + 1) * step. Feature f of a node is
 * values[z * strides[0] + y * strides[1] + x * strides[2] + f * feature_stride]. */
typedef struct texseg_feature_grid {
    size_t size; /* of this struct, as its maker knows it */
    size_t shape[3];
    double step[3];
    size_t n_features;
    const void *values;
    float quantum; /* 0 if the values are floats; else they are int16_t multiples of this */
    ptrdiff_t strides[3], feature_stride; /* in values */
    /* Which nodes count. Both are packed as `shape`, and either may be NULL. */
    const float *weights;     /* the share of a node's pixels that count */
    const uint8_t *mask;      /* nonzero where a node counts */
    const char *const *names; /* [n_features] */
} texseg_feature_grid;

/* A list of grids. Like a model, it never changes, and needs only its allocator to outlive it. */
typedef struct texseg_feature_set texseg_feature_set;

/* Extracts what the classifier sees of an image. Of the settings, `scale` and `ignore_brightness`
 * matter. *features is for the caller to destroy, or NULL on failure. */
TEXSEG_API texseg_status texseg_extract_features(texseg_context *context, const texseg_image *image,
                                                 const texseg_texture_settings *settings,
                                                 texseg_feature_set **features);

/* The grid of that index, which the set owns, or NULL past the last. */
TEXSEG_API const texseg_feature_grid *texseg_feature_set_grid(const texseg_feature_set *features,
                                                              size_t index);

/* NULL is allowed. */
TEXSEG_API void texseg_feature_set_destroy(texseg_feature_set *features);

/* Interpolates a grid linearly, between the nodes that count, at each pixel of an image of `shape`.
 * Feature f of pixel i goes to out[i * pixel_stride + f], so that grids can be laid side by side.
 * A pixel gets zeros if no node about it counts, or if `mask` is not NULL and mask[i] is 0. */
TEXSEG_API texseg_status texseg_upsample_grid(texseg_context *context,
                                              const texseg_feature_grid *grid,
                                              const size_t shape[3], const uint8_t *mask,
                                              size_t pixel_stride, float *out);

#ifdef __cplusplus
}
#endif

#endif
