/* Chooses the channels from a sample of pixels. Three bands give luminance and two opponent
 * colours:
 *
 *     (R + G + B) / 3,    R - G,    (R + G) / 2 - B
 *
 * Other counts give their leading principal components. One gain brings the luminance to a standard
 * deviation of about 1, measured after clipping so that a few wild pixels do not matter.
 *
 * Cost: constant in the pixels, but for a scan of any mask; bands² for the components.
 */
#include <float.h>

#include "features/preprocessing.h"
#include "runtime/select.h"

/* The sample: so many rows in all, runs in a row, and pixels in a run. */
enum { SAMPLE_ROWS = 48, RUNS = 16, RUN = 4 };
/* Pixels by which the runs shift from row to row, so that they follow no stripe of the image. */
enum { ROW_SHIFT = 7 };
/* The sample is thinned by 1 for each so many bands, which bounds the cost of their covariance. */
enum { BANDS_PER_STEP = 128 };

/* A band whose deviation is under this share of the largest is amplified to it, so that bands in
 * small units still count; but not by more than MAX_RAISE, which would amplify rounding alone. */
#define MIN_SHARE 0.25
#define MAX_RAISE 1e6
/* And one in large units is lowered to so many times the typical deviation. Three bands are likely
 * to be colours, which share their units but may differ more. */
#define MAX_SHARE 1.25
#define MAX_COLOUR_SHARE 2.0
#define MIN_STRUCTURE 0.05
/* An image that varies by less than its floats' rounding is flat: a step becomes so many units. */
#define ROUNDING_UNITS 1e-4
#define CLIPPED_SHARE 0.002 /* of the sample, at each end */
/* The range widens by so many times its span for each share of extreme values, up to a limit. */
#define WIDENING 10.0f
#define MAX_WIDENING 2.0f
/* Chroma counts this much towards the gain, for images whose luminance is flat. */
#define CHROMA_SHARE 0.25
#define MIN_DEVIATION 1e-6 /* in scaled samples; a flatter image keeps a gain of 1 */
/* Added to each variance, as a share of the largest. Bands that the sample found flat thus keep a
 * direction, in case they vary elsewhere. */
#define DIAGONAL_LOADING 1e-3f

typedef struct sample {
    size_t count, bands, room;
    float *values; /* [bands][room], zero past `count` */
    double *work;  /* [room] */
} sample;

static bool has_valid_pixel(const txs_source *source, size_t y) {
    return !source->valid || memchr(source->valid + y * source->width, 1, source->width);
}

/* Takes short runs of valid pixels, spread over the valid ones of a row. */
static void sample_row(const txs_source *source, size_t y, size_t shift, sample *out) {
    const uint8_t *valid = source->valid ? source->valid + y * source->width : NULL;
    size_t total = valid ? source->kernels->count_valid(valid, source->width) : source->width;
    size_t step = txs_ceil_div(total, RUNS), x = 0, passed = 0;
    for (size_t rank = shift % step; rank < total; rank += step) {
        for (; valid && (!valid[x] || passed < rank); x++)
            passed += valid[x];
        size_t first = valid ? x : rank, run = 1;
        while (run < RUN && first + run < source->width && (!valid || valid[first + run]))
            run++;
        for (size_t band = 0; band < out->bands; band++)
            txs_read_row(source, band, (ptrdiff_t)y, (ptrdiff_t)first, run,
                         out->values + band * out->room + out->count);
        out->count += run;
    }
}

static void sample_image(const txs_source *source, size_t rows, sample *out) {
    size_t total = 0, passed = 0;
    for (size_t y = 0; y < source->height; y++)
        total += has_valid_pixel(source, y);
    size_t step = txs_ceil_div(total, rows);
    for (size_t y = 0; y < source->height; y++)
        if (has_valid_pixel(source, y) && passed++ % step == (step - 1) / 2)
            sample_row(source, y, ROW_SHIFT * passed, out);
}

/* The range that all but a few values lie in. The least and the greatest value may be a fill or a
 * saturated spot, so they only widen it, and by little unless they are common. */
static void find_range(sample *s, const float *values, float *low, float *high) {
    float least = values[0], greatest = values[0];
    for (size_t i = 0; i < s->count; i++) {
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    size_t inner = 0, lowest = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->work[inner] = values[i];
        inner += (values[i] > least) & (values[i] < greatest);
        lowest += values[i] == least;
    }
    *low = *high = 0.0f;
    if (inner) {
        size_t clipped = (size_t)(CLIPPED_SHARE * (double)(inner - 1) + 0.5);
        *low = (float)txs_select(s->work, inner, clipped);
        *high = (float)txs_select(s->work, inner, inner - 1 - clipped);
    }
    /* An image of two or three tones has nothing else. */
    if (*low == *high) {
        *low = least, *high = greatest;
        return;
    }
    float span = *high - *low, each = WIDENING / (float)s->count;
    *low -= span * fminf(each * (float)lowest, MAX_WIDENING);
    *high += span * fminf(each * (float)(s->count - inner - lowest), MAX_WIDENING);
}

/* Clips wild values and centres the rest. Returns their deviation, and writes the centre. */
static double standardise(sample *s, float *values, double *centre) {
    float low, high;
    find_range(s, values, &low, &high);
    double sum = 0.0, squares = 0.0;
    for (size_t i = 0; i < s->count; i++)
        sum += values[i] = values[i] < low ? low : values[i] > high ? high : values[i];
    *centre = sum / (double)s->count;
    for (size_t i = 0; i < s->count; i++) {
        values[i] -= (float)*centre;
        squares += (double)values[i] * values[i];
    }
    return sqrt(squares / (double)s->count);
}

/* The correlation of neighbours in the sample, which is about 0 for noise. */
static double structure_of(const float *values, size_t count) {
    float products = 0.0f, squares = FLT_MIN;
    for (size_t i = 0; i + 1 < count; i += 2)
        products += values[i] * values[i + 1], squares += values[i] * values[i];
    return fmin(fmax((double)products / squares, MIN_STRUCTURE), 1.0);
}

/* Turns each band's deviation into the factor that brings it near to the others'. What is typical
 * is their median, in which a band counts by its structure: two empty bands of noise must not
 * outvote the one that holds the picture. */
static void balance_bands(double *deviations, const double *structures, size_t bands) {
    double total = 0.0, typical = INFINITY, largest = 0.0, clearest = 0.0;
    for (size_t band = 0; band < bands; band++)
        total += deviations[band] > 0.0 ? structures[band] : 0.0;
    for (size_t a = 0; a < bands; a++) {
        double up_to = 0.0;
        for (size_t b = 0; deviations[a] < typical && b < bands; b++)
            up_to += deviations[b] > 0.0 && deviations[b] <= deviations[a] ? structures[b] : 0.0;
        typical = up_to > 0.5 * total ? deviations[a] : typical;
        largest = fmax(largest, deviations[a]);
        clearest = fmax(clearest, structures[a]);
    }
    double high = fmin(largest, (bands == 3 ? MAX_COLOUR_SHARE : MAX_SHARE) * typical);
    for (size_t band = 0; band < bands; band++) {
        /* Noise is kept from being the luminance. */
        double limit = high * (bands == 3 ? 1.0 : fmin(1.0, 0.5 + structures[band] / clearest));
        double factor = fmax(MIN_SHARE * high, fmin(deviations[band], limit)) / deviations[band];
        deviations[band] = deviations[band] > 0.0 && factor < MAX_RAISE ? factor : 1.0;
    }
}

/* The step between floats near a band's median, as it is read. */
static double rounding_of(const txs_source *source, size_t band) {
    texseg_dtype dtype = source->image.dtype;
    double epsilon = dtype == TEXSEG_FLOAT64   ? DBL_EPSILON
                     : dtype == TEXSEG_FLOAT32 ? FLT_EPSILON
                     : dtype == TEXSEG_FLOAT16 ? 0x1p-10
                                               : 0.0;
    return epsilon * fabs(source->scales[band].offset) * source->scales[band].gain;
}

/* The leading eigenvectors of the bands' covariance, each with a positive sum. */
static bool find_components(txs_call *call, const sample *s, const double *raises,
                            txs_preprocessing *preprocessing) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t size = txs_round_up(s->bands, TXS_VECTOR), step = txs_ceil_div(size, BANDS_PER_STEP);
    float *covariance = TXS_NEW(call, float, size *size);
    float *work = TXS_NEW(call, float, TXS_SCATTER_BATCH *size);
    float *vectors = TXS_ZEROS(call, float, TXS_MAX_CHANNELS *size), values[TXS_MAX_CHANNELS];
    if (!txs_ok(call))
        return false;
    txs_scatter scatter = txs_start_scatter(dense, size, work, covariance);
    for (size_t i = 0; i < s->count; i += step) {
        for (size_t band = 0; band < s->bands; band++)
            vectors[band] = s->values[band * s->room + i] * (float)raises[band];
        txs_scatter_difference(&scatter, vectors, vectors + size, 1.0f);
    }
    txs_finish_scatter(&scatter, 0.0f);
    float largest = 1e-20f;
    for (size_t band = 0; band < s->bands; band++)
        largest = fmaxf(largest, covariance[band * size + band]);
    for (size_t i = 0; i < size * size; i++)
        covariance[i] /= largest;
    for (size_t band = 0; band < s->bands; band++)
        covariance[band * size + band] += DIAGONAL_LOADING;
    txs_leading_eigenvectors(dense, covariance, size, preprocessing->channels, work, vectors,
                             values);
    for (size_t channel = 0; channel < preprocessing->channels; channel++) {
        float sum = 0.0f;
        for (size_t band = 0; band < s->bands; band++)
            sum += vectors[channel * size + band];
        for (size_t band = 0; band < s->bands; band++)
            preprocessing->channel_matrix[channel * s->bands + band] =
                vectors[channel * size + band] * (sum < 0.0f ? -1.0f : 1.0f);
    }
    return true;
}

/* Sets the channel matrix and the offsets. */
static bool mix_bands(txs_call *call, sample *s, const txs_source *source,
                      txs_preprocessing *preprocessing) {
    static const float opponents[9] = {1 / 3.0f, 1 / 3.0f, 1 / 3.0f, 1, -1, 0, 0.5f, 0.5f, -1};
    size_t bands = s->bands;
    double *centres = TXS_NEW(call, double, bands), *raises = TXS_NEW(call, double, bands);
    double *structures = TXS_NEW(call, double, bands);
    float *channel = TXS_NEW(call, float, s->room);
    if (!txs_ok(call))
        return false;
    double centre, rounding = 0.0;
    for (size_t band = 0; band < bands; band++) {
        float *values = s->values + band * s->room;
        raises[band] = standardise(s, values, &centres[band]);
        structures[band] = structure_of(values, s->count);
        rounding = fmax(rounding, rounding_of(source, band));
        preprocessing->band_scales[2 * band] = (float)centres[band];
        preprocessing->band_scales[2 * band + 1] =
            raises[band] > 1.0 / MAX_RAISE ? (float)(1.0 / raises[band]) : 1.0f;
    }
    balance_bands(raises, structures, bands);
    if (bands == 1)
        preprocessing->channel_matrix[0] = 1.0f;
    else if (bands == 3)
        memcpy(preprocessing->channel_matrix, opponents, sizeof opponents);
    else if (!find_components(call, s, raises, preprocessing))
        return false;

    double deviation = 0.0;
    for (size_t c = 0; c < txs_min(preprocessing->channels, 3); c++) {
        memset(channel, 0, s->room * sizeof *channel);
        for (size_t band = 0; band < bands; band++)
            TXS_KERNELS(call, dense)
                ->add_scaled(s->values + band * s->room,
                             preprocessing->channel_matrix[c * bands + band] * (float)raises[band],
                             s->room, channel);
        deviation = fmax(deviation, standardise(s, channel, &centre) * (c ? CHROMA_SHARE : 1.0));
    }
    double gain = deviation > MIN_DEVIATION ? 1.0 / deviation : 1.0;
    if (deviation < rounding)
        gain = fmin(1.0, ROUNDING_UNITS / rounding);
    for (size_t c = 0; c < preprocessing->channels; c++) {
        double offset = 0.0;
        for (size_t band = 0; band < bands; band++) {
            preprocessing->channel_matrix[c * bands + band] *= (float)(raises[band] * gain);
            offset -= preprocessing->channel_matrix[c * bands + band] * centres[band];
        }
        preprocessing->offsets[c] = (float)offset;
    }
    return true;
}

static void find_black(const txs_source *source, txs_preprocessing *preprocessing) {
    for (size_t c = 0; c < preprocessing->channels; c++) {
        double black = preprocessing->offsets[c];
        for (size_t band = 0; band < preprocessing->bands; band++)
            black -= preprocessing->channel_matrix[c * preprocessing->bands + band] *
                     txs_original_value(source, band, 0.0) * preprocessing->scales[band].gain;
        preprocessing->black[c] = (float)fmax(-TXS_VALUE_LIMIT, fmin(black, TXS_VALUE_LIMIT));
    }
}

bool txs_choose_channels(txs_call *call, txs_source *sources, size_t count,
                         txs_preprocessing *preprocessing) {
    size_t bands = sources->bands;
    const txs_source *lead = txs_share_scales(sources, count);
    preprocessing->bands = bands;
    preprocessing->channels = txs_min(bands, TXS_MAX_CHANNELS);
    preprocessing->scales = lead->scales;
    preprocessing->channel_matrix = TXS_ZEROS(call, float, preprocessing->channels *bands);

    preprocessing->band_scales = TXS_ZEROS(call, float, 2 * bands);

    size_t mark = txs_mark(call), rows = txs_ceil_div(SAMPLE_ROWS, count);
    sample s = {.bands = bands, .room = count * rows * RUNS * RUN};
    s.values = TXS_ZEROS(call, float, txs_product(bands, s.room));
    s.work = TXS_NEW(call, double, s.room);
    for (size_t i = 0; txs_ok(call) && i < count; i++)
        if (sources[i].valid_count)
            sample_image(&sources[i], rows, &s);
    if (txs_ok(call) && s.count && mix_bands(call, &s, lead, preprocessing))
        find_black(lead, preprocessing);
    txs_release(call, mark);
    return txs_ok(call);
}
