/* What a model remembers for people: its classes' names and colours, and its pixel size. */
#ifndef TXS_MODEL_METADATA_H
#define TXS_MODEL_METADATA_H

#include "runtime/call.h"

enum { TXS_MAX_METADATA_TEXT = (1 + TEXSEG_MAX_CLASSES) * (TEXSEG_MAX_NAME_BYTES + 1) };

/* As the file holds it. Classes come by rising id. */
typedef struct txs_metadata {
    double spacing_y, spacing_x;
    uint32_t colours[TEXSEG_MAX_CLASSES];
    const char *text; /* the unit and then each name, all ending in a 0 byte */
    size_t text_size;
} txs_metadata;

bool txs_is_sound_metadata(const txs_metadata *metadata, size_t classes);

/* Fills `packed->info.metadata`. `metadata` may be NULL; if not, its text is copied to `room`. */
void txs_publish_metadata(const txs_metadata *metadata, char *room, texseg_model *packed);

#endif
