/* What a model remembers for people: its classes' names and colours, and its pixel size. */
#ifndef TXS_MODEL_METADATA_H
#define TXS_MODEL_METADATA_H

#include "runtime/call.h"

enum { TXS_MAX_METADATA_TEXT = (1 + TEXSEG_MAX_CLASSES) * (TEXSEG_MAX_NAME_BYTES + 1) };

/* As the file holds it. Classes come by rising id. */
typedef struct txs_metadata {
    double spacing_y, spacing_x, spacing_z;
    uint32_t colours[TEXSEG_MAX_CLASSES];
    const char *text; /* the unit and then each name, all ending in a 0 byte */
    size_t text_size;
} txs_metadata;

bool txs_is_sound_metadata(const txs_metadata *metadata, size_t classes);

/* The metadata of a model that knows its spacing along z, y and x, and nothing else. */
txs_metadata txs_metadata_of_spacing(const double spacing[3], size_t classes);

/* Whether no length differs from its match by more than TEXSEG_SPACING_RATIO. */
bool txs_is_same_spacing(const double a[3], const double b[3]);

/* Refuses a volume's spacing if a model was fitted at another. */
bool txs_check_spacing(txs_call *call, const texseg_metadata *fitted, const double spacing[3]);

/* Fills `packed->info.metadata`. `metadata` may be NULL; if not, its text is copied to `room`. */
void txs_publish_metadata(const txs_metadata *metadata, char *room, texseg_model *packed);

#endif
