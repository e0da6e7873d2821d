/* The sections of a model file, between its header and its checksum. */
#ifndef TXS_MODEL_SECTIONS_H
#define TXS_MODEL_SECTIONS_H

#include "model/model.h"
#include "model/stream.h"

bool txs_write_sections(txs_stream *s, txs_model *model);
bool txs_read_sections(txs_stream *s, txs_model *model);
bool txs_read_format_1(txs_stream *s, txs_model *model);

#endif
