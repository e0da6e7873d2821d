/* Data augmentation on pixels. Blur is by the binomial filter of one pixel's deviation, and
 * rotation is about the part's centre, by cubic convolution, which keeps fine grain better than a
 * linear one. Corners that a turn leaves empty are filled by mirroring.
 *
 * Reference: Keys, Cubic convolution interpolation for digital image processing, 1981.
 * Cost: at most 20 products for each sample of the copy.
 */
#include "image/perturb.h"

#include <math.h>

#include "kernels/filter.h"
#include "runtime/elementary.h"

enum { MARGIN = 2 }; /* pixels about the part that its filters read */

/* In standard deviations of a band. Black may lie anywhere, as in CT, so its pull is bounded. */
#define MIN_DISTANCE_TO_BLACK 2.0f
#define MAX_DISTANCE_TO_BLACK 8.0f

typedef struct perturb_job {
    const txs_filter_kernels *filters;
    const txs_source *original;
    const txs_copy *copy;
    const float *band_scales;
    txs_perturbation how;
    size_t height, width; /* of the copy */
    size_t stride;        /* of a part with its margin */
    txs_scratch parts;
    float *out;
} perturb_job;

/* The centre of a span, as a pixel's coordinate. */
static double middle(size_t length) {
    return 0.5 * (double)length - 0.5;
}

/* Turns a place from the centre of one rectangle to that of another. */
static void turn(double cosine, double sine, double y, double x, double turned[2]) {
    turned[0] = cosine * y - sine * x;
    turned[1] = sine * y + cosine * x;
}

static bool nearest(const double turned[2], size_t height, size_t width, txs_position *found) {
    double y = turned[0] + middle(height) + 0.5, x = turned[1] + middle(width) + 0.5;
    if (!(y >= 0.0 && y < (double)height && x >= 0.0 && x < (double)width))
        return false;
    *found = (txs_position){(size_t)y, (size_t)x};
    return true;
}

bool txs_find_in_copy(const txs_copy *c, txs_position original, txs_position *found) {
    if (original.y < c->ys.begin || original.y >= c->ys.end || original.x < c->xs.begin ||
        original.x >= c->xs.end)
        return false;
    double turned[2];
    turn(c->cosine, c->sine, (double)(original.y - c->ys.begin) - middle(c->ys.end - c->ys.begin),
         (double)(original.x - c->xs.begin) - middle(c->xs.end - c->xs.begin), turned);
    return nearest(turned, c->source.height, c->source.width, found);
}

bool txs_find_in_original(const txs_copy *c, txs_position copied, txs_position *found) {
    double turned[2];
    turn(c->cosine, -c->sine, (double)copied.y - middle(c->source.height),
         (double)copied.x - middle(c->source.width), turned);
    if (!nearest(turned, c->ys.end - c->ys.begin, c->xs.end - c->xs.begin, found))
        return false;
    *found = (txs_position){found->y + c->ys.begin, found->x + c->xs.begin};
    return true;
}

/* Mirrors a coordinate into a span, and gives the first of its four taps, counted from the margin.
 */
static size_t cubic_taps(double place, size_t length, float taps[4]) {
    double size = (double)length, folded = fabs(place + 0.5);
    while (folded > size)
        folded = fabs(2.0 * size - folded);
    size_t first = (size_t)(folded + 0.5);
    float t = (float)(folded + 0.5 - (double)first), u = 1.0f - t;
    taps[0] = -0.5f * t * u * u;
    taps[1] = 1.0f + t * t * (1.5f * t - 2.5f);
    taps[2] = 1.0f + u * u * (1.5f * u - 2.5f);
    taps[3] = -0.5f * u * t * t;
    return first;
}

static void rotate(const perturb_job *job, const float *part, float *out) {
    const txs_copy *c = job->copy;
    size_t height = c->ys.end - c->ys.begin, width = c->xs.end - c->xs.begin;
    for (size_t y = 0; y < job->height; y++)
        for (size_t x = 0; x < job->width; x++) {
            double from[2];
            float down[4], across[4], sums[4];
            turn(c->cosine, -c->sine, (double)y - middle(job->height),
                 (double)x - middle(job->width), from);
            const float *in = part +
                              cubic_taps(from[0] + middle(height), height, down) * job->stride +
                              cubic_taps(from[1] + middle(width), width, across);
            for (size_t k = 0; k < 4; k++)
                sums[k] = across[k] *
                          ((down[0] * in[k] + down[1] * in[job->stride + k]) +
                           (down[2] * in[2 * job->stride + k] + down[3] * in[3 * job->stride + k]));
            *out++ = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        }
}

/* `work` is room for a row of the part. */
static void blur_row(const perturb_job *job, const float *top, float *work, float *out) {
    static const float taps[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};
    const float *rows[5], *columns[5];
    for (size_t k = 0; k < 5; k++)
        rows[k] = top + k * job->stride, columns[k] = work + k;
    job->filters->convolve[TXS_EVEN](rows, taps, 5, job->stride, work);
    job->filters->convolve[TXS_EVEN](columns, taps, 5, job->width, out);
}

static void perturb_band(void *argument, size_t band, size_t worker) {
    const perturb_job *job = argument;
    const txs_copy *c = job->copy;
    txs_perturbation how = job->how;
    float *work = txs_scratch_of(job->parts, worker), *part = work + job->stride;
    float *out = job->out + band * job->height * job->width;
    txs_read_block(job->original, band, (ptrdiff_t)c->ys.begin - MARGIN,
                   (ptrdiff_t)c->xs.begin - MARGIN, c->ys.end - c->ys.begin + 2 * MARGIN,
                   job->stride, part);
    if (how.change == TEXSEG_CHANGE_ROTATION) {
        rotate(job, part, out);
        return;
    }
    float centre = job->band_scales[2 * band], deviation = 1.0f / job->band_scales[2 * band + 1];
    double black = -txs_original_value(job->original, band, 0.0) * job->original->scales[band].gain;
    float light = (float)fmin(fmax(centre - black, MIN_DISTANCE_TO_BLACK * deviation),
                              MAX_DISTANCE_TO_BLACK * deviation);
    float offset = (1.0f - how.gain) * (centre - (how.about_black ? light : 0.0f));
    uint32_t random = (uint32_t)band + 1;
    for (size_t y = 0; y < job->height; y++, out += job->width) {
        const float *in = part + (y + MARGIN) * job->stride + MARGIN;
        if (how.change == TEXSEG_CHANGE_FOCUS) {
            blur_row(job, part + y * job->stride, work, out);
            for (size_t x = 0; x < job->width; x++)
                out[x] = in[x] + how.blur * (out[x] - in[x]);
        } else if (how.change == TEXSEG_CHANGE_NOISE) {
            for (size_t x = 0; x < job->width; x++)
                out[x] = in[x] + how.noise * deviation * txs_random_normal(&random);
        } else {
            for (size_t x = 0; x < job->width; x++)
                out[x] = how.gain * in[x] + offset;
        }
    }
}

bool txs_perturb(txs_call *call, const txs_source *original, txs_span ys, txs_span xs,
                 const float *band_scales, txs_perturbation how, txs_copy *copy) {
    double angle = how.degrees * TXS_PI / 180.0, height = (double)(ys.end - ys.begin),
           width = (double)(xs.end - xs.begin);
    *copy = (txs_copy){.ys = ys, .xs = xs, .cosine = txs_cos(angle), .sine = txs_sin(angle)};
    /* The turned part's bounding box, cut to a square of its longer side. */
    double along = fabs(copy->cosine), across = fabs(copy->sine), side = fmax(height, width);
    perturb_job job = {TXS_KERNELS(call, filter),
                       original,
                       copy,
                       band_scales,
                       how,
                       .height = (size_t)(fmin(along * height + across * width, side) + 0.5),
                       .width = (size_t)(fmin(along * width + across * height, side) + 0.5),
                       .stride = xs.end - xs.begin + 2 * MARGIN};
    job.out = TXS_NEW(call, float, original->bands *job.height *job.width);
    /* A row of work, and a spare one for the taps of weight 0 at the very edge. */
    job.parts = txs_new_zeroed_scratch(call, (ys.end - ys.begin + 2 * MARGIN + 2) * job.stride,
                                       sizeof(float));
    txs_parallel(call, "augmenting", original->bands, perturb_band, &job);
    txs_free(call, job.parts.memory);

    texseg_image image = texseg_packed_image(job.out, TEXSEG_FLOAT32, job.height, job.width, 1);
    image.bands = original->bands;
    image.band_stride = (ptrdiff_t)(job.height * job.width * sizeof(float));
    if (!txs_ok(call) || !txs_open_source(call, &image, &copy->source))
        return false;
    /* The values were scaled as they were read. */
    for (size_t band = 0; band < image.bands; band++)
        copy->source.scales[band] = (txs_scale){.gain = 1.0};
    return true;
}
