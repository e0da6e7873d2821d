#include "model/stream.h"

#include <math.h>
#include <string.h>

bool txs_expect(txs_stream *s, bool condition) {
    return TXS_REQUIRE(s->call, condition,
                       "the model is damaged: it holds an impossible value before byte %zu", s->at);
}

uint64_t txs_serialise_bits(txs_stream *s, uint64_t value, size_t size) {
    if (s->in && !txs_expect(s, size <= s->size - s->at))
        return 0;
    uint64_t read = 0;
    for (size_t i = 0; i < size; i++) {
        if (s->out)
            s->out[s->at + i] = (uint8_t)(value >> 8 * i);
        if (s->in)
            read |= (uint64_t)s->in[s->at + i] << 8 * i;
    }
    s->at += size;
    return s->in ? read : value;
}

size_t txs_serialise_count(txs_stream *s, size_t value, size_t low, size_t high, size_t multiple) {
    uint64_t count = txs_serialise_bits(s, value, 4);
    return txs_expect(s, count >= low && count <= high && count % multiple == 0) ? (size_t)count
                                                                                 : low;
}

void txs_serialise_double(txs_stream *s, double *value) {
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = txs_serialise_bits(s, bits, sizeof bits);
    memcpy(value, &bits, sizeof bits);
    txs_expect(s, isfinite(*value));
}

void txs_serialise_floats(txs_stream *s, float *values, size_t count) {
    if (!txs_ok(s->call) || (s->in && !txs_expect(s, count <= (s->size - s->at) / 4)))
        return;
    bool finite = true;
    for (size_t i = 0; s->out && i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        for (size_t k = 0; k < 4; k++)
            s->out[s->at + 4 * i + k] = (uint8_t)(bits >> 8 * k);
    }
    for (size_t i = 0; s->in && i < count; i++) {
        const uint8_t *in = s->in + s->at + 4 * i;
        uint32_t bits =
            in[0] | (uint32_t)in[1] << 8 | (uint32_t)in[2] << 16 | (uint32_t)in[3] << 24;
        memcpy(&values[i], &bits, sizeof bits);
        finite &= isfinite(values[i]) != 0;
    }
    s->at += 4 * count;
    txs_expect(s, finite);
}

float *txs_serialise_array(txs_stream *s, const float *values, size_t count) {
    float *array = (float *)values; /* only read, unless it is replaced */
    if (s->in)
        array =
            txs_expect(s, count <= (s->size - s->at) / 4) ? TXS_NEW(s->call, float, count) : NULL;
    txs_serialise_floats(s, array, count);
    return array;
}
