/* A stroke in a wrong patch says that the model errs there at that level of confidence. So its id
 * floods the connected pixels of the same wrong label that are not much surer. With certainty
 * z = -ln(1 - confidence), the flood starts at a level of z + SLACK, falls with each step, and
 * enters a pixel while it is above that pixel's z. Where two floods meet, the higher one wins.
 *
 * Levels are whole numbers and only rise, so the result does not depend on the order of the steps,
 * and tiles are exact. The constants were chosen by IoU, with strokes in the worst patches of the
 * field benchmark's tuning images.
 *
 * Reference: Adams and Bischof, Seeded region growing, 1994.
 * Cost: one pass over the seeds, and a few visits to each pixel that changes.
 */
#include "labels/corrections.h"

#include "labels/seeds.h"
#include "runtime/elementary.h"

/* z is clipped, or a flood would run far through doubt and could never enter a sure mistake. */
#define MIN_Z 1.5f
#define MAX_Z 4.0f
#define SLACK 0.75f

enum {
    VOTE_RADIUS = 16, /* pixels of stroke that decide whether it corrects or only overshoots */
    STRAIGHT = 5,     /* the fall of one step, in levels */
    DIAGONAL = 7,
    TOP_LEVEL = STRAIGHT * (TEXSEG_CORRECTION_REACH - VOTE_RADIUS)
};

typedef struct flood {
    const txs_source *source;
    const uint16_t *seeds, *labels;
    const float *confidence;
    /* By pixel: QUEUED, then the level above 16 bits of id; 0 where the flood has not come. */
    uint32_t *states;
    size_t *queue; /* a ring with room for every pixel */
    size_t pixels, first, count;
} flood;

#define QUEUED (UINT32_C(1) << 31)

static uint32_t level_at(const flood *f, size_t pixel, float slack) {
    float doubt = 1.0f - f->confidence[pixel];
    float z = doubt > 1e-3f ? -txs_fast_log(doubt) : MAX_Z;
    z = z < MIN_Z ? MIN_Z : z > MAX_Z ? MAX_Z : z;
    return (uint32_t)((z + slack - MIN_Z) * (TOP_LEVEL / (MAX_Z + SLACK - MIN_Z)));
}

static void raise_to(flood *f, size_t pixel, uint32_t level, uint16_t id) {
    uint32_t state = level << 16 | id;
    if (state <= (f->states[pixel] & ~QUEUED))
        return;
    if (!(f->states[pixel] & QUEUED))
        f->queue[(f->first + f->count++) % f->pixels] = pixel;
    f->states[pixel] = state | QUEUED;
}

static bool is_valid(const flood *f, size_t pixel) {
    return !f->source->valid || f->source->valid[pixel];
}

/* Whether most of the nearby stroke is wrong. One that merely strays over a border is not. */
static bool is_mostly_wrong(const flood *f, size_t y, size_t x) {
    size_t width = f->source->width;
    txs_span ys = txs_span_around(y, VOTE_RADIUS, f->source->height),
             xs = txs_span_around(x, VOTE_RADIUS, width);
    uint16_t id = f->seeds[y * width + x];
    int votes = 0;
    for (size_t row = ys.begin; row < ys.end; row++)
        for (size_t i = row * width + xs.begin; i < row * width + xs.end; i++)
            if (f->seeds[i] == id && is_valid(f, i))
                votes += f->labels[i] == id ? -1 : 1;
    return votes > 0;
}

/* Steps from a pixel to its neighbours. With a level of 0, only says whether any is open. */
static bool step_from(flood *f, size_t pixel, uint32_t level, uint16_t id) {
    size_t width = f->source->width, y = pixel / width, x = pixel % width;
    txs_span ys = txs_span_around(y, 1, f->source->height), xs = txs_span_around(x, 1, width);
    bool open = false;
    for (size_t row = ys.begin; row < ys.end; row++)
        for (size_t column = xs.begin; column < xs.end; column++) {
            size_t next = row * width + column;
            if (f->seeds[next] || f->labels[next] != f->labels[pixel] || !is_valid(f, next))
                continue;
            open = true;
            uint32_t fall = row != y && column != x ? DIAGONAL : STRAIGHT;
            if (level > fall && level - fall > level_at(f, next, 0.0f))
                raise_to(f, next, level - fall, id);
        }
    return open;
}

static bool start_floods(txs_call *call, flood *f) {
    size_t width = f->source->width;
    for (size_t y = 0; y < f->source->height; y++)
        for (txs_span run = {0, 0};
             txs_next_seed_run(TXS_KERNELS(call, labels), f->seeds + y * width, width, &run);)
            for (size_t x = run.begin, pixel = y * width + x; x < run.end; x++, pixel++) {
                if (f->seeds[pixel] == f->labels[pixel] || !is_valid(f, pixel) ||
                    !step_from(f, pixel, 0, 0) || !is_mostly_wrong(f, y, x))
                    continue;
                if (!f->states) {
                    f->states = TXS_ZEROS(call, uint32_t, f->pixels);
                    f->queue = TXS_NEW(call, size_t, f->pixels);
                }
                if (!txs_ok(call))
                    return false;
                step_from(f, pixel, level_at(f, pixel, SLACK), f->seeds[pixel]);
            }
    return true;
}

bool txs_spread_corrections(txs_call *call, const txs_source *source, const uint16_t *seeds,
                            uint16_t *labels, float *confidence) {
    size_t mark = txs_mark(call);
    flood f = {source, seeds, labels, confidence, .pixels = source->height * source->width};
    if (!start_floods(call, &f))
        return false;
    while (f.count) {
        size_t pixel = f.queue[f.first];
        f.first = (f.first + 1) % f.pixels, f.count--;
        f.states[pixel] &= ~QUEUED;
        step_from(&f, pixel, f.states[pixel] >> 16, (uint16_t)f.states[pixel]);
    }
    for (size_t pixel = 0; f.states && pixel < f.pixels; pixel++)
        if (f.states[pixel])
            labels[pixel] = (uint16_t)f.states[pixel], confidence[pixel] = 0.5f;
    txs_release(call, mark);
    return true;
}
