#include "kernels/texture_features.h"

static void tones(const float *restrict row, size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        sums[0][x] += row[x];
        sums[1][x] += fabsf(row[x] + 1.0f);
        sums[2][x] += fabsf(row[x] + 0.33f);
        sums[3][x] += fabsf(row[x] - 0.33f);
        sums[4][x] += fabsf(row[x] - 1.0f);
    }
}

/* Across, down, and along the two diagonals. */
typedef struct differences {
    float slope[4], curve[4];
} differences;

TXS_INLINE differences differences_at(const float *above, const float *row, const float *below,
                                      size_t x) {
    const float ahead[4] = {(row + 1)[x], below[x], (below + 1)[x], (below - 1)[x]};
    const float behind[4] = {(row - 1)[x], above[x], (above - 1)[x], (above + 1)[x]};
    differences d;
    for (size_t k = 0; k < 4; k++) {
        float forward = ahead[k] - row[x], backward = behind[k] - row[x];
        d.slope[k] = fabsf(forward) + fabsf(backward);
        d.curve[k] = forward + backward;
    }
    return d;
}

static void details(const float *restrict row, size_t stride, size_t count,
                    txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        differences d = differences_at(row - stride, row, row + stride, x);
        for (size_t k = 0; k < 4; k++) {
            sums[k][x] += txs_log_size(d.slope[k]);
            sums[4 + k][x] += txs_log_size(d.curve[k]);
        }
        float laplacian = d.curve[0] + d.curve[1];
        sums[8][x] += txs_log_size(laplacian);
        sums[9][x] += txs_log_size(d.curve[2] + d.curve[3] - 2.0f * laplacian);
        sums[10][x] += txs_log_size(d.curve[2] - d.curve[3]);
        sums[11][x] += txs_log_size(d.curve[0] - d.curve[1]);
        sums[12][x] += laplacian / (fabsf(laplacian) + TXS_FAINT);
    }
}

static void energies(const float *restrict row, size_t stride, size_t count,
                     txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        differences d = differences_at(row - stride, row, row + stride, x);
        for (size_t k = 0; k < 4; k++) {
            sums[k][x] += d.slope[k];
            sums[4 + k][x] += fabsf(d.curve[k]);
        }
    }
}

static void side_details(const float *restrict row, size_t stride, size_t count,
                         txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        differences d = differences_at(row - stride, row, row + stride, x);
        sums[0][x] += txs_log_size(d.slope[0] + d.slope[1]);
        sums[1][x] += txs_log_size(d.curve[0] + d.curve[1]);
    }
}

static void gradient_products(const float *restrict row, const float *restrict other, size_t stride,
                              size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        float across = row[x + 1] - row[x], down = row[x + stride] - row[x];
        sums[0][x] += across * (other[x + 1] - other[x]) + down * (other[x + stride] - other[x]);
        sums[1][x] += across * across + down * down;
    }
}

static void steps(const float *restrict row, size_t stride, size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        sums[0][x] += fabsf(row[x + 1] - row[x]);
        sums[1][x] += fabsf(row[x + stride] - row[x]);
    }
}

static void bound(txs_sums *restrict rows, size_t count, const float biases[2], float limit,
                  float typical_step) {
    for (size_t k = 0; k < 2; k++)
        for (size_t x = 0; x < count; x++) {
            float cue = rows[k][x] + biases[k];
            cue = cue < limit ? cue : limit;
            rows[k][x] = cue > -limit ? cue : -limit;
            rows[2 + k][x] = 0.5f * (txs_log_size(rows[2 + k][x]) - typical_step);
        }
}

static void extremes(const float *restrict row, size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        sums[0][x] = row[x] < sums[0][x] ? row[x] : sums[0][x];
        sums[1][x] = row[x] > sums[1][x] ? row[x] : sums[1][x];
    }
}

TXS_INLINE void add_pairs(const float *restrict in, size_t pairs, float *restrict out) {
    for (size_t x = 0; x < pairs; x++)
        out[x] = in[2 * x] + in[2 * x + 1];
}

/* Whole rows are summed, used or not, since loops of fixed length are the quicker. */
TXS_INLINE void pool_by(txs_sums *sums, size_t kinds, size_t side, size_t cells, float scale,
                        float *out, size_t step) {
    enum { CELLS = TXS_ROW / 8 };
    for (size_t k = 0; k < kinds; k++) {
        float halves[3][TXS_ROW / 2];
        const float *row = sums[k];
        for (size_t left = side / 2, pass = 0; left; left /= 2, row = halves[pass++])
            add_pairs(row, left * CELLS, halves[pass]);
        for (size_t cell = 0; cell < cells; cell++)
            out[cell * step + k] = scale * row[cell];
    }
    for (size_t k = 0; k < kinds; k++)
        memset(sums[k], 0, cells * side * sizeof(float));
}

static void pool(txs_sums *sums, size_t kinds, size_t side, size_t cells, float scale, float *out,
                 size_t step) {
    if (side == 8)
        pool_by(sums, kinds, 8, cells, scale, out, step);
    else if (side == 4)
        pool_by(sums, kinds, 4, cells, scale, out, step);
    else if (side == 2)
        pool_by(sums, kinds, 2, cells, scale, out, step);
    else
        pool_by(sums, kinds, 1, cells, scale, out, step);
}

static void shrink(const float *const rows[4], size_t count, float *restrict work,
                   float *restrict out) {
    const float *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    for (size_t x = 0; x < 2 * count; x++)
        work[x + 1] = (a[x] + d[x]) + 3.0f * (b[x] + c[x]);
    work[0] = work[1];
    work[2 * count + 1] = work[2 * count];
    for (size_t x = 0; x < count; x++)
        out[x] =
            ((work[2 * x] + work[2 * x + 3]) + 3.0f * (work[2 * x + 1] + work[2 * x + 2])) / 64;
}

TXS_DEFINE_KERNELS(texture_features) = {tones, details, energies, side_details, gradient_products,
                                        steps, bound,   extremes, pool,         shrink};
