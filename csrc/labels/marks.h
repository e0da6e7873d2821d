/* Marks: a bounded, even sample of the seeded pixels of some images, split for cross-validation. */
#ifndef TXS_LABELS_MARKS_H
#define TXS_LABELS_MARKS_H

#include "labels/seeds.h"

enum {
    TXS_FOLDS = 2,
    TXS_NEVER_HELD_OUT = TXS_FOLDS, /* the fold of a class that has only one mark */
    TXS_NO_FOLD                     /* that of no mark */
};

typedef struct txs_marks {
    size_t count, classes;
    size_t *starts; /* [images + 1]: each image's marks lie together */
    txs_position *places;
    uint8_t *labels; /* the seed label less 1 */
    uint8_t *folds;
    /* By class: */
    size_t seeded[TEXSEG_MAX_CLASSES]; /* pixels in all the seeds */
    size_t sites[TEXSEG_MAX_CLASSES];  /* squares of 16 pixels that hold a mark */
    bool by_image[TEXSEG_MAX_CLASSES]; /* whether the folds are whole images */
} txs_marks;

/* Takes about `budget` marks from the pixels that count. Any of seeds[count] may be NULL. */
bool txs_draw_marks(txs_call *call, const txs_source *sources, const uint16_t *const *seeds,
                    size_t count, const txs_seed_ids *ids, size_t budget, txs_marks *marks);

/* Writes up to `count` pixels that count, spread evenly over the image. Returns how many. */
size_t txs_spread_places(const txs_source *source, size_t count, txs_position *places);

#endif
