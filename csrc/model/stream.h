/* A walk over the fields of a model file. The same calls measure, write or read them, so the three
 * cannot disagree. Reading checks each size before it is used. */
#ifndef TXS_MODEL_STREAM_H
#define TXS_MODEL_STREAM_H

#include "runtime/call.h"

typedef struct txs_stream {
    txs_call *call;
    const uint8_t *in; /* when reading */
    uint8_t *out;      /* when writing; with neither, the walk measures */
    size_t size, at;
} txs_stream;

/* Fails the call, as a damaged model, unless the condition holds. */
bool txs_expect(txs_stream *s, bool condition);

/* Numbers are stored with their lowest byte first. */
uint64_t txs_serialise_bits(txs_stream *s, uint64_t value, size_t size);

/* Returns `low` once the walk has failed, so that sizes stay small. */
size_t txs_serialise_count(txs_stream *s, size_t value, size_t low, size_t high, size_t multiple);

void txs_serialise_double(txs_stream *s, double *value);
void txs_serialise_floats(txs_stream *s, float *values, size_t count);

/* Returns the array: when reading, a new one. */
float *txs_serialise_array(txs_stream *s, const float *values, size_t count);

#endif
