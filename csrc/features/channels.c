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
#define CLIPPED_SHARE 0.002 /* of the sample, at each end */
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

static double quantile(sample *s, const float *values, double share) {
    for (size_t i = 0; i < s->count; i++)
        s->work[i] = values[i];
    return txs_select(s->work, s->count, (size_t)(share * (double)(s->count - 1) + 0.5));
}

/* Clips wild values and centres the rest. Returns their deviation, and writes the centre. */
static double standardise(sample *s, float *values, double *centre) {
    float low = (float)quantile(s, values, CLIPPED_SHARE),
          high = (float)quantile(s, values, 1.0 - CLIPPED_SHARE);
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
static bool mix_bands(txs_call *call, sample *s, txs_preprocessing *preprocessing) {
    static const float opponents[9] = {1 / 3.0f, 1 / 3.0f, 1 / 3.0f, 1, -1, 0, 0.5f, 0.5f, -1};
    size_t bands = s->bands;
    double *centres = TXS_NEW(call, double, bands), *raises = TXS_NEW(call, double, bands);
    float *channel = TXS_NEW(call, float, s->room);
    if (!txs_ok(call))
        return false;
    double largest = 0.0, centre;
    for (size_t band = 0; band < bands; band++) {
        raises[band] = standardise(s, s->values + band * s->room, &centres[band]);
        largest = fmax(largest, raises[band]);
        preprocessing->band_scales[2 * band] = (float)centres[band];
        preprocessing->band_scales[2 * band + 1] =
            raises[band] > 1.0 / MAX_RAISE ? (float)(1.0 / raises[band]) : 1.0f;
    }
    for (size_t band = 0; band < bands; band++) {
        double raise = raises[band] > 0.0 ? MIN_SHARE * largest / raises[band] : 1.0;
        raises[band] = raise > 1.0 && raise < MAX_RAISE ? raise : 1.0;
    }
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
    size_t bands = sources->bands, lead = 0;
    for (size_t i = 1; i < count; i++)
        if (sources[lead].constant && sources[i].valid_count)
            lead = i;
    preprocessing->bands = bands;
    preprocessing->channels = txs_min(bands, TXS_MAX_CHANNELS);
    preprocessing->scales = sources[lead].scales;
    preprocessing->channel_matrix = TXS_ZEROS(call, float, preprocessing->channels *bands);

    preprocessing->band_scales = TXS_ZEROS(call, float, 2 * bands);

    size_t mark = txs_mark(call), rows = txs_ceil_div(SAMPLE_ROWS, count);
    sample s = {.bands = bands, .room = count * rows * RUNS * RUN};
    s.values = TXS_ZEROS(call, float, txs_product(bands, s.room));
    s.work = TXS_NEW(call, double, s.room);
    for (size_t i = 0; txs_ok(call) && i < count; i++) {
        sources[i].scales = preprocessing->scales;
        if (sources[i].valid_count)
            sample_image(&sources[i], rows, &s);
    }
    if (txs_ok(call) && s.count && mix_bands(call, &s, preprocessing))
        find_black(&sources[lead], preprocessing);
    txs_release(call, mark);
    return txs_ok(call);
}
