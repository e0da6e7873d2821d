/* A fill says nothing about the picture inside it, yet it would set the gain, and its edge would
 * swamp the features beside it. It is the value of the longest constant run along an image's edge,
 * and covers the components of that value that touch the edge. Three tests keep parts of the
 * picture from being taken for one:
 *
 *     it ends in a step         unlike a sky that fades to white
 *     its value is rare inside  unlike pores that are clipped to black
 *     the rest is solid, and not flat itself    unlike the holes of a drawn pattern
 *
 * Cost: a walk along the edges; for an image that passes the first test, linear in the pixels.
 */
#include "discover/fill.h"

#include <math.h>

#include "labels/labels.h"
#include "runtime/select.h"

enum {
    MIN_RUN = 32,     /* pixels along the edge, and in a component */
    MAX_WALKS = 255,  /* inwards from the run, to measure the step */
    MIN_SOLIDITY = 16 /* the area of the rest over its border: that of a disc 64 pixels across */
};

#define MIN_STEP 0.5      /* in median deviations of the rest */
#define MIN_SHARE 0.8     /* of the flat pixels of its value, which a fill must hold */
#define MAX_FLAT_REST 0.9 /* the share of the rest that may equal its neighbour */

typedef struct pixel {
    const txs_source *source;
    size_t y, x;
} pixel;

static bool counts(pixel p) {
    return !p.source->valid || p.source->valid[p.y * p.source->width + p.x];
}

static bool equal(pixel a, pixel b) {
    size_t size = txs_dtype_size(a.source->image.dtype);
    for (size_t band = 0; band < a.source->image.bands; band++) {
        const char *first = txs_sample_at(&a.source->image, a.y, a.x, band),
                   *second = txs_sample_at(&b.source->image, b.y, b.x, band);
        bool swapped = a.source->image.byte_swapped != b.source->image.byte_swapped;
        for (size_t i = 0; i < size; i++)
            if (first[i] != second[swapped ? size - 1 - i : i])
                return false;
    }
    return counts(a) && counts(b);
}

/* A run along one of the four edges. */
typedef struct run {
    size_t edge;
    txs_span span;
} run;

static pixel inside(const txs_source *source, size_t edge, size_t along, size_t depth) {
    size_t across = edge % 2 ? (edge < 2 ? source->height : source->width) - 1 - depth : depth;
    return edge < 2 ? (pixel){source, across, along} : (pixel){source, along, across};
}

static run longest_run(const txs_source *source) {
    run best = {0};
    for (size_t edge = 0; edge < 4; edge++)
        for (size_t i = 1, begin = 0; i < (edge < 2 ? source->width : source->height); i++) {
            if (!equal(inside(source, edge, i, 0), inside(source, edge, i - 1, 0)))
                begin = i;
            if (i + 1 - begin > best.span.end - best.span.begin)
                best = (run){edge, {begin, i + 1}};
        }
    return best;
}

static double difference(pixel a, pixel b) {
    double largest = 0.0;
    for (size_t band = 0; band < a.source->image.bands; band++) {
        float first, second;
        txs_read_row(a.source, band, (ptrdiff_t)a.y, (ptrdiff_t)a.x, 1, &first);
        txs_read_row(b.source, band, (ptrdiff_t)b.y, (ptrdiff_t)b.x, 1, &second);
        largest = fmax(largest, fabs((double)first - second));
    }
    return largest;
}

static bool ends_in_step(run found, pixel value) {
    const txs_source *source = value.source;
    double steps[MAX_WALKS], deviations[TXS_SCALE_SAMPLES];
    size_t walks = 0, pairs = 0, flat = 0;
    size_t reach = found.edge < 2 ? source->height : source->width;
    size_t stride = txs_max(txs_ceil_div(found.span.end - found.span.begin, MAX_WALKS), 8);
    for (size_t along = found.span.begin; along < found.span.end; along += stride) {
        size_t depth = 1;
        while (depth < reach && equal(inside(source, found.edge, along, depth), value))
            depth++;
        if (depth < reach && counts(inside(source, found.edge, along, depth)))
            steps[walks++] = difference(inside(source, found.edge, along, depth), value);
    }
    pixel last = {NULL, 0, 0};
    for (size_t i = 0; i < source->n_positions; i++) {
        pixel p = {source, source->positions[i].y, source->positions[i].x};
        if (equal(p, value))
            continue;
        if (last.source) {
            flat += equal(p, (pixel){source, p.y, p.x ? p.x - 1 : 1});
            deviations[pairs++] = difference(p, last);
        }
        last = p;
    }
    return walks &&
           (!pairs || ((double)flat <= MAX_FLAT_REST * (double)pairs &&
                       txs_median(steps, walks) >= MIN_STEP * txs_median(deviations, pairs)));
}

/* As `equal` for each pixel of a row, a byte at a time. */
static void compare_row(const txs_source *source, size_t y, pixel value, uint16_t *restrict same) {
    const texseg_image *image = &source->image;
    size_t size = txs_dtype_size(image->dtype), width = source->width;
    bool swapped = image->byte_swapped != value.source->image.byte_swapped;
    ptrdiff_t step = image->column_stride;
    for (size_t x = 0; x < width; x++)
        same[x] = counts((pixel){source, y, x});
    for (size_t band = 0; band < image->bands; band++)
        for (size_t i = 0; i < size; i++) {
            const char *row = txs_sample_at(image, y, 0, band) + i;
            char byte = txs_sample_at(&value.source->image, value.y, value.x,
                                      band)[swapped ? size - 1 - i : i];
            for (size_t x = 0; x < width; x++)
                same[x] &= row[(ptrdiff_t)x * step] == byte;
        }
}

/* Writes 1 where a pixel counts and is not fill. Returns whether that passes the last two tests. */
static bool find_rest(txs_call *call, const txs_source *source, pixel value, uint8_t *rest) {
    size_t mark = txs_mark(call), height = source->height, width = source->width, count = 0;
    uint16_t *same = TXS_NEW(call, uint16_t, height *width);
    uint32_t *parts = TXS_NEW(call, uint32_t, height *width);
    for (size_t y = 0; y < height && txs_report(call, "fill", 0.0); y++)
        compare_row(source, y, value, same + y * width);
    if (!txs_ok(call) || !txs_connected_components(call, same, height, width, false, parts, &count))
        return false;
    size_t *on_edge = TXS_ZEROS(call, size_t, count + 1), area = 0, border = 0, flat[2] = {0, 0};
    if (!on_edge)
        return false;
    for (size_t edge = 0; edge < 4; edge++)
        for (size_t i = 0; i < (edge < 2 ? width : height); i++) {
            pixel p = inside(source, edge, i, 0);
            on_edge[parts[p.y * width + p.x]]++;
        }
    on_edge[0] = 0;
    uint8_t *fill = rest;
    for (size_t i = 0; i < height * width; i++)
        fill[i] = on_edge[parts[i]] >= MIN_RUN;
    for (size_t y = 1; y < height; y++) {
        uint32_t in_fill = 0, in_all = 0, steps = 0;
        for (size_t i = y * width + 1; i < (y + 1) * width; i++) {
            uint8_t is_flat = same[i] & same[i - 1] & same[i - width];
            in_all += is_flat;
            in_fill += is_flat & fill[i];
            steps += (uint8_t)((fill[i] ^ fill[i - 1]) + (fill[i] ^ fill[i - width]));
        }
        flat[0] += in_all - in_fill, flat[1] += in_fill, border += steps;
    }
    const uint8_t *valid = source->valid;
    for (size_t i = 0; i < height * width; i++)
        area += rest[i] = !fill[i] & (!valid || valid[i]);
    txs_release(call, mark);
    return area >= MIN_SOLIDITY * border &&
           (double)flat[1] >= MIN_SHARE * (double)(flat[0] + flat[1]);
}

/* The value of the fill, from the first image that shows one, whose rest it allocates too. Its
 * source is NULL if none does. */
static pixel find_value(txs_call *call, const txs_source *sources, size_t count, uint8_t **rest) {
    for (const txs_source *source = sources; source < sources + count && txs_ok(call); source++) {
        if (txs_min(source->height, source->width) < MIN_RUN || source->constant)
            continue;
        run found = longest_run(source);
        pixel value = inside(source, found.edge, found.span.begin, 0);
        if (found.span.end - found.span.begin < MIN_RUN || !ends_in_step(found, value))
            continue;
        *rest = TXS_NEW(call, uint8_t, source->height * source->width);
        if (*rest && find_rest(call, source, value, *rest))
            return value;
        txs_free(call, *rest);
    }
    return (pixel){NULL, 0, 0};
}

txs_source *txs_mask_fill(txs_call *call, txs_source *sources, size_t count) {
    uint8_t *first = NULL;
    pixel value = find_value(call, sources, count, &first);
    txs_source *masked = value.source ? TXS_NEW(call, txs_source, count) : sources;
    for (size_t i = 0; value.source && i < count && txs_ok(call); i++) {
        bool known = &sources[i] == value.source;
        uint8_t *rest = known ? first : TXS_NEW(call, uint8_t, sources[i].height *sources[i].width);
        if (rest && !known)
            find_rest(call, &sources[i], value, rest);
        txs_mask_source(call, &sources[i], rest, &masked[i]);
        txs_free(call, rest);
    }
    return txs_ok(call) ? masked : NULL;
}
