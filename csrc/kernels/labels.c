/* Runs and borders in rows of labels. Cost: linear, with 4 to 32 labels compared at once. */
#include "kernels/labels.h"

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

TXS_INLINE uint64_t four_at(const uint16_t *row, size_t x) {
    uint64_t word;
    memcpy(&word, row + x, sizeof word);
    return word;
}

static size_t run_end(const uint16_t *row, size_t x, size_t width) {
    const uint16_t label = row[x++];
    if (x == width || row[x] != label)
        return x;
#ifdef __AVX2__
    /* Compilers do not vectorise a search. */
    for (const __m256i labels = _mm256_set1_epi16((short)label); x + 32 <= width; x += 32) {
        const __m256i *at = (const __m256i *)(const void *)(row + x);
        uint64_t low =
            (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_loadu_si256(at), labels));
        uint64_t high =
            (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_loadu_si256(at + 1), labels));
        if (~(low | high << 32))
            return x + (size_t)_tzcnt_u64(~(low | high << 32)) / 2;
    }
#endif
    const uint64_t four = label * UINT64_C(0x0001000100010001);
    while (x + 16 <= width && !((four_at(row, x) ^ four) | (four_at(row, x + 4) ^ four) |
                                (four_at(row, x + 8) ^ four) | (four_at(row, x + 12) ^ four)))
        x += 16;
    while (x + 4 <= width && four_at(row, x) == four)
        x += 4;
    while (x < width && row[x] == label)
        x++;
    return x;
}

static void fill(uint16_t *row, size_t count, uint16_t label) {
    for (size_t x = 0; x < count; x++)
        row[x] = label;
}

static void double_up(const uint16_t *restrict coarse, size_t count, uint16_t *restrict out) {
    for (size_t x = 0; x < count / 2; x++)
        out[2 * x] = out[2 * x + 1] = coarse[x];
    if (count % 2)
        out[count - 1] = coarse[count / 2];
}

static void clear_invalid(uint16_t *restrict row, const uint8_t *restrict valid, size_t count) {
    for (size_t x = 0; x < count; x++)
        row[x] = valid[x] ? row[x] : 0;
}

TXS_INLINE uint8_t differs(const uint16_t *above, const uint16_t *row, const uint16_t *below,
                           size_t left, size_t x, size_t right) {
    uint16_t own = row[x];
    return (uint16_t)((above[left] ^ own) | (above[x] ^ own) | (above[right] ^ own) |
                      (row[left] ^ own) | (row[right] ^ own) | (below[left] ^ own) |
                      (below[x] ^ own) | (below[right] ^ own)) != 0;
}

static void mark_borders(const uint16_t *above, const uint16_t *row, const uint16_t *below,
                         size_t width, uint8_t *restrict on_border) {
    size_t last = width - 1;
    on_border[0] = differs(above, row, below, 0, 0, last > 0);
    for (size_t x = 1; x < last; x++)
        on_border[x] = differs(above, row, below, x - 1, x, x + 1);
    on_border[last] = differs(above, row, below, last - (last > 0), last, last);
}

TXS_DEFINE_KERNELS(labels) = {run_end, fill, double_up, clear_invalid, mark_borders};
