/* The row kernels behind features/cells.c, which defines the features and gives their cost. */
#include "kernels/deinterleave.h"
#include "kernels/derivatives.h"
#include "kernels/filter.h"

TXS_INLINE void add(const float *values, size_t kinds, size_t x, txs_sums *restrict sums) {
    for (size_t k = 0; k < kinds; k++)
        sums[k][x] += values[k];
}

static void intensities(const float *restrict row, size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        float values[TXS_INTENSITIES];
        txs_intensities_of(row[x], values);
        add(values, TXS_INTENSITIES, x, sums);
    }
}

static void derivatives(const float *restrict row, size_t stride, size_t count,
                        txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        float values[TXS_DERIVATIVES];
        txs_derivatives_at(row, stride, x, values);
        add(values, TXS_DERIVATIVES, x, sums);
    }
}

static void magnitudes(const float *restrict row, size_t stride, size_t count,
                       txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        txs_differences d = txs_differences_at(row, stride, x);
        for (size_t k = 0; k < 4; k++) {
            sums[k][x] += d.first[k];
            sums[4 + k][x] += fabsf(d.second[k]);
        }
    }
}

static void chroma_derivatives(const float *restrict row, size_t stride, size_t count,
                               txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        float values[TXS_CHROMA_DERIVATIVES];
        txs_chroma_derivatives_at(row, stride, x, values);
        add(values, TXS_CHROMA_DERIVATIVES, x, sums);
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

/* The even and odd responses of one band's quadrature pair. */
TXS_INLINE void filter_pair(const float taps[2][TXS_ENVELOPE_TAPS / 2], const float *in,
                            float out[2]) {
    enum { LAST = TXS_ENVELOPE_TAPS - 1 };
    out[0] = taps[0][0] * (in[0] + in[LAST]);
    out[1] = taps[1][0] * (in[0] - in[LAST]);
    for (size_t k = 1; k < TXS_ENVELOPE_TAPS / 2; k++) {
        out[0] += taps[0][k] * (in[k] + in[LAST - k]);
        out[1] += taps[1][k] * (in[k] - in[LAST - k]);
    }
}

/* Even and odd columns lie apart, since only every second output is wanted. */
typedef float phases[2][(TXS_ROW + 2 * TXS_ENVELOPE_TAPS) / 2];

TXS_INLINE void add_envelopes(const float taps[2][TXS_ENVELOPE_TAPS / 2], phases *restrict down,
                              size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        float in[TXS_ENVELOPE_TAPS], parts[2][2];
        for (size_t odd = 0; odd < 2; odd++) {
            for (size_t k = 0; k < TXS_ENVELOPE_TAPS; k++)
                in[k] = down[odd][k % 2][x + k / 2];
            filter_pair(taps, in, parts[odd]);
        }
        sums[0][x] += txs_envelope(parts[0][0], parts[0][1], parts[1][0], parts[1][1]);
        sums[1][x] += txs_envelope(parts[0][0], -parts[0][1], parts[1][0], -parts[1][1]);
    }
}

static void envelopes(const txs_quadrature *given, const float *restrict row, size_t stride,
                      size_t count, txs_sums *restrict sums) {
    enum { LOW, HIGH, REACH = TXS_ENVELOPE_TAPS / 2 - 1 };
    const txs_quadrature bank = *given;
    _Alignas(64) float whole[2][2][TXS_ROW + 2 * TXS_ENVELOPE_TAPS];
    _Alignas(64) phases down[2][2];
    row -= REACH * (stride + 1);
    size_t columns = 2 * count + TXS_ENVELOPE_TAPS;
    for (size_t x = 0; x < columns; x++) {
        float in[TXS_ENVELOPE_TAPS], out[2];
        for (size_t k = 0; k < TXS_ENVELOPE_TAPS; k++)
            in[k] = row[k * stride + x];
        for (size_t band = 0; band < 2; band++) {
            filter_pair(bank.taps[band], in, out);
            whole[band][0][x] = out[0], whole[band][1][x] = out[1];
        }
    }
    for (size_t k = 0; k < 4; k++)
        txs_deinterleave(whole[k / 2][k % 2], columns / 2, down[k / 2][k % 2][0],
                         down[k / 2][k % 2][1]);
    static const uint8_t bands[3][2] = {{LOW, HIGH}, {HIGH, HIGH}, {HIGH, LOW}}; /* down, across */
    for (size_t i = 0; i < 3; i++)
        add_envelopes(bank.taps[bands[i][1]], down[bands[i][0]], count, sums + 2 * i);
}

static void extremes(const float *restrict row, size_t count, txs_sums *restrict sums) {
    for (size_t x = 0; x < count; x++) {
        sums[0][x] = row[x] < sums[0][x] ? row[x] : sums[0][x];
        sums[1][x] = row[x] > sums[1][x] ? row[x] : sums[1][x];
    }
}

TXS_INLINE void add_pairs(const float *restrict in, size_t pairs, float *restrict out) {
    float even[TXS_ROW / 2], odd[TXS_ROW / 2];
    txs_deinterleave(in, pairs, even, odd);
    for (size_t x = 0; x < pairs; x++)
        out[x] = even[x] + odd[x];
}

/* `summed` cells are summed, used or not, since loops of fixed length are the quicker. */
TXS_INLINE void pool_by(txs_sums *sums, size_t kinds, size_t side, size_t summed, size_t cells,
                        float scale, float *out, size_t step) {
    for (size_t k = 0; k < kinds; k++) {
        float halves[3][TXS_ROW / 2];
        const float *row = sums[k];
        for (size_t left = side / 2, pass = 0; left; left /= 2, row = halves[pass++])
            add_pairs(row, left * summed, halves[pass]);
        for (size_t cell = 0; cell < cells; cell++)
            out[cell * step + k] = scale * row[cell];
        for (size_t x = 0; x < summed * side || x < 8; x++)
            sums[k][x] = 0.0f;
    }
}

TXS_INLINE void pool_cells(txs_sums *sums, size_t kinds, size_t side, size_t summed, size_t cells,
                           float scale, float *out, size_t step) {
    if (side == 8)
        pool_by(sums, kinds, 8, summed, cells, scale, out, step);
    else if (side == 4)
        pool_by(sums, kinds, 4, summed, cells, scale, out, step);
    else if (side == 2)
        pool_by(sums, kinds, 2, summed, cells, scale, out, step);
    else
        pool_by(sums, kinds, 1, summed, cells, scale, out, step);
}

static void pool(txs_sums *sums, size_t kinds, size_t side, size_t cells, float scale, float *out,
                 size_t step) {
    if (cells == 1)
        pool_cells(sums, kinds, side, 1, 1, scale, out, step);
    else
        pool_cells(sums, kinds, side, TXS_ROW / 8, cells, scale, out, step);
}

static void downsample(const float *const rows[4], size_t count, float *restrict work,
                       float *restrict out) {
    const float *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    for (size_t x = 0; x < 2 * count; x++)
        work[x] = (a[x] + d[x]) + 3.0f * (b[x] + c[x]);
    float *even = work + 2 * count, *odd = even + count + 8;
    txs_deinterleave(work, count, even, odd);
    odd[-1] = even[0];
    even[count] = odd[count - 1];
    for (size_t x = 0; x < count; x++)
        out[x] = (((odd - 1)[x] + even[x + 1]) + 3.0f * (even[x] + odd[x])) / 64;
}

TXS_DEFINE_KERNELS(texture_features) = {
    intensities, derivatives, magnitudes, chroma_derivatives, gradient_products,
    envelopes,   extremes,    pool,       downsample};
