/* The filters of the spectral histogram, each as a sum of separable terms. The built-in ones need
 * at most three. A user's kernel has a term for each row.
 *
 * Reference: Liu, Wang and Srivastava (2001), section 2.
 * Cost: linear in the taps.
 */
#include <math.h>

#include "papers/histogram/features.h"
#include "runtime/elementary.h"

enum {
    MAX_CHANNELS = 8, /* that get a default filter; later cosines hold little */
    MAX_SIDE = 255    /* taps */
};

#define LAPLACIAN_RADIUS 3.0 /* standard deviations, where a Gaussian is 1% of its peak */
#define GABOR_SIGMA 0.4      /* wavelengths, which gives a band about one and a half octaves wide */
#define NEGLIGIBLE 1e-9      /* a sine or cosine that is 0 but for rounding */

size_t texseg_default_filters(size_t bands, texseg_filter *filters) {
    static const texseg_filter spatial[] = {
        {.kind = TEXSEG_FILTER_GRADIENT, .angle = 0.0},
        {.kind = TEXSEG_FILTER_GRADIENT, .angle = 90.0},
        {.kind = TEXSEG_FILTER_LAPLACIAN, .scale = 1.0},
        {.kind = TEXSEG_FILTER_LAPLACIAN, .scale = 2.0},
        {.kind = TEXSEG_FILTER_GABOR, .scale = 6.0, .angle = 0.0},
        {.kind = TEXSEG_FILTER_GABOR, .scale = 6.0, .angle = 45.0},
        {.kind = TEXSEG_FILTER_GABOR, .scale = 6.0, .angle = 90.0},
        {.kind = TEXSEG_FILTER_GABOR, .scale = 6.0, .angle = 135.0},
    };
    size_t count = 0;
    for (size_t channel = 0; filters && channel < txs_min(bands, MAX_CHANNELS); channel++) {
        filters[count++] = (texseg_filter){.kind = TEXSEG_FILTER_INTENSITY, .tone = channel};
        for (size_t i = 0; !channel && i < sizeof spatial / sizeof *spatial; i++)
            filters[count++] = spatial[i];
    }
    return count;
}

static double sum_of(const double *values, size_t count) {
    double sum = 0.0;
    for (size_t k = 0; k < count; k++)
        sum += values[k];
    return sum;
}

/* Adds gain x the outer product of two centred sets of taps, unless that is nothing. */
static void add_term(txs_call *call, txs_design *design, double gain, const double *down,
                     const double *across, size_t count, txs_symmetry symmetry) {
    if (fabs(gain) < NEGLIGIBLE)
        return;
    ptrdiff_t start = -(ptrdiff_t)(count / 2);
    design->terms[design->n_terms++] =
        (txs_term){txs_make_taps(call, down, count, 1.0, symmetry),
                   txs_make_taps(call, across, count, gain, symmetry), start, start};
    design->reach = count / 2;
}

static void design_laplacian(txs_call *call, double sigma, txs_design *design) {
    size_t radius = (size_t)ceil(LAPLACIAN_RADIUS * sigma), count = 2 * radius + 1;
    double blur[MAX_SIDE], second[MAX_SIDE], variance = 0.0;
    txs_gaussian(sigma, count, blur);
    for (size_t k = 0; k < count; k++) {
        double x = (double)k - (double)radius;
        variance += second[k] = blur[k] * x * x;
    }
    for (size_t k = 0; k < count; k++) /* the cut Gaussian's own variance makes the sum 0 */
        second[k] = (second[k] - variance * blur[k]) / (sigma * sigma * sigma * sigma);
    add_term(call, design, 1.0, blur, second, count, TXS_EVEN);
    add_term(call, design, 1.0, second, blur, count, TXS_EVEN);
}

static void design_gabor(txs_call *call, double wavelength, double right, double down,
                         txs_design *design) {
    size_t count = 2 * (size_t)ceil(wavelength) + 1;
    double window[MAX_SIDE], even[2][MAX_SIDE], odd[2][MAX_SIDE],
        frequency = 2 * TXS_PI / wavelength;
    txs_gaussian(GABOR_SIGMA * wavelength, count, window);
    if (fabs(right * down) < NEGLIGIBLE) { /* along an axis, one term is enough */
        bool upright = fabs(down) > 0.5;
        txs_modulate(window, count, frequency, even[0], odd[0]);
        add_term(call, design, 1.0, upright ? even[0] : window, upright ? window : even[0], count,
                 TXS_EVEN);
        return;
    }
    txs_tune(window, count, frequency * down, even[0], odd[0]);
    txs_tune(window, count, frequency * right, even[1], odd[1]);
    add_term(call, design, 1.0, even[0], even[1], count, TXS_EVEN);
    add_term(call, design, -1.0, odd[0], odd[1], count, TXS_ODD);
    double leak = sum_of(even[0], count) * sum_of(even[1], count); /* of a constant */
    add_term(call, design, -leak, window, window, count, TXS_EVEN);
}

static void design_kernel(txs_call *call, const texseg_filter *filter, txs_design *design) {
    size_t rows = filter->rows, columns = filter->columns;
    static const float one = 1.0f;
    for (size_t row = 0; row < rows; row++) {
        double flipped[MAX_SIDE];
        for (size_t k = 0; k < columns; k++) {
            flipped[k] = filter->kernel[(rows - row) * columns - 1 - k];
            if (!TXS_REQUIRE(call, fabs(flipped[k]) <= 1e9,
                             "a kernel's weights must be finite, and at most 1e9"))
                return;
        }
        design->terms[design->n_terms++] =
            (txs_term){{&one, 1, TXS_ASYMMETRIC},
                       txs_make_taps(call, flipped, columns, 1.0, TXS_ASYMMETRIC),
                       (ptrdiff_t)row - (ptrdiff_t)(rows - 1) / 2,
                       -(ptrdiff_t)(columns - 1) / 2};
    }
    design->reach = columns / 2;
    design->constant_gain = sum_of(filter->kernel, rows * columns);
}

bool txs_design_filter(txs_call *call, const texseg_filter *filter, size_t bands,
                       txs_design *design) {
    bool own = filter->kind == TEXSEG_FILTER_KERNEL;
    if (!TXS_REQUIRE(call, filter->tone < bands,
                     "a filter's tone is %zu, but the image has %zu band(s)", filter->tone,
                     bands) ||
        !TXS_REQUIRE(call, fabs(filter->angle) <= 360.0, "a filter's angle must be -360 to 360") ||
        !TXS_REQUIRE(call,
                     !own || (filter->kernel && filter->rows - 1 < MAX_SIDE &&
                              filter->columns - 1 < MAX_SIDE),
                     "a kernel must have 1 to %d rows and columns", MAX_SIDE))
        return false;
    *design = (txs_design){.terms = TXS_NEW(call, txs_term, own ? filter->rows : 3)};
    if (!txs_ok(call))
        return false;
    static const double same[3] = {0.0, 1.0, 0.0}, difference[3] = {-1.0, 1.0, 0.0};
    double radians = filter->angle * TXS_PI / 180.0, right = txs_cos(radians),
           down = -txs_sin(radians);
    switch (filter->kind) {
    case TEXSEG_FILTER_INTENSITY:
        add_term(call, design, design->constant_gain = 1.0, same + 1, same + 1, 1, TXS_EVEN);
        break;
    case TEXSEG_FILTER_GRADIENT:
        add_term(call, design, right, same, difference, 3, TXS_ASYMMETRIC);
        add_term(call, design, down, difference, same, 3, TXS_ASYMMETRIC);
        break;
    case TEXSEG_FILTER_LAPLACIAN:
        if (TXS_REQUIRE(call, filter->scale >= 0.5 && filter->scale <= 40.0,
                        "a Laplacian's sigma must be 0.5 to 40"))
            design_laplacian(call, filter->scale, design);
        break;
    case TEXSEG_FILTER_GABOR:
        if (TXS_REQUIRE(call, filter->scale >= 2.0 && filter->scale <= 120.0,
                        "a Gabor filter's wavelength must be 2 to 120"))
            design_gabor(call, filter->scale, right, down, design);
        break;
    case TEXSEG_FILTER_KERNEL:
        design_kernel(call, filter, design);
        break;
    default:
        txs_fail(call, TEXSEG_INVALID_ARGUMENT, "a filter's kind is unknown");
    }
    return txs_ok(call);
}

void txs_transpose_design(txs_design *design) {
    for (txs_term *term = design->terms; term < design->terms + design->n_terms; term++) {
        *term = (txs_term){term->across, term->down, term->left, term->top};
        ptrdiff_t right = term->left + (ptrdiff_t)term->across.count - 1;
        design->reach = txs_max(design->reach, (size_t)(right > -term->left ? right : -term->left));
    }
}
