/* Runs the default method up to fusion, and hands what its two networks see to fusion.py. */
#include "classify/hypercolumns.h"
#include "pipeline/stages.h"

enum {
    TERMS = 2
}; /* after a pixel's gate inputs: ln p of the pixel classifier, and the region's vote */

_Static_assert(TXS_GATE_INPUTS == 12 && TXS_GATE_HIDDEN == 16 && TXS_GATES == 4 &&
                   TXS_CLASS_CUES == 36 && TXS_RELIABILITY_HIDDEN == 32,
               "see fusion.py");

typedef struct request {
    const txs_position *places;
    size_t count;
    float *inputs; /* [classes][count][TXS_GATE_INPUTS + TERMS], zeros at first */
    float *cues;   /* [classes][TXS_RELIABILITY_INPUTS] */
} request;

static void read_opinions(void *user, const txs_opinions *opinions, const float *cues) {
    const request *r = user;
    memcpy(r->cues, cues, opinions->classes * TXS_RELIABILITY_INPUTS * sizeof *cues);
    float *out = r->inputs;
    for (size_t k = 0; k < opinions->classes; k++) {
        txs_grid grids[TXS_GATE_GRIDS];
        size_t count = txs_list_gate_inputs(opinions, k, grids);
        for (const txs_position *at = r->places; at < r->places + r->count;
             at++, out += TXS_GATE_INPUTS + TERMS) {
            txs_sample_hypercolumn(grids, count, at->y, at->x, out);
            out[TXS_GATE_INPUTS] =
                -TXS_SURPRISAL_UNIT * txs_surprisal_row(opinions, k, at->y)[at->x];
            out[TXS_GATE_INPUTS + 1] =
                opinions->region_labels[at->y * opinions->source->width + at->x] ==
                opinions->ids[k];
        }
    }
}

static void on_marked_image(txs_call *call, txs_dataset *dataset, const uint16_t *seeds,
                            request *r) {
    dataset->hooks = (txs_hooks){.on_opinions = read_opinions, .user = r};
    texseg_outputs outputs = {
        .labels = TXS_NEW(call, uint16_t, dataset->sources->height * dataset->sources->width)};
    if (txs_ok(call))
        txs_segment(call, dataset, NULL, seeds, &outputs, NULL);
}

static void on_other_image(txs_call *call, const txs_dataset *dataset,
                           const uint16_t *const *seed_images, const texseg_image *image,
                           request *r) {
    txs_seeds seeds;
    txs_learned learned;
    txs_source source;
    txs_features features;
    txs_opinions opinions;
    const float *cues;
    if (!txs_open_seeds(call, dataset, seed_images, &seeds) ||
        !txs_fit(call, dataset, &seeds, &learned, &cues) || !txs_open_source(call, image, &source))
        return;
    source.scales = learned.model.preprocessing.scales;
    if (txs_extract_features(call, &source, &learned.model.preprocessing, true, &features) &&
        txs_ask_classifiers(call, &learned.model, &features, &opinions))
        read_opinions(r, &opinions, cues);
}

/* Takes pixels[count][height][width][bands] and seeds[marked][height][width], of two classes or
 * more. It looks at the last image: the marked one if it is alone, and else one that follows the
 * marked. */
texseg_status probe_fusion(texseg_context *context, const uint8_t *pixels, size_t count,
                           size_t height, size_t width, size_t bands, const uint16_t *seeds,
                           const txs_position *places, size_t n_places, float *inputs,
                           float *cues) {
    enum { MAX_IMAGES = 8 };
    texseg_image images[MAX_IMAGES];
    const uint16_t *seed_images[MAX_IMAGES];
    txs_call call;
    txs_dataset dataset;
    request r = {places, n_places, inputs, cues};
    size_t marked = count > 1 ? count - 1 : 1;
    if (!txs_begin(&call, context) || !TXS_REQUIRE(&call, count <= MAX_IMAGES, "too many images"))
        return txs_end(&call);
    for (size_t i = 0; i < count; i++) {
        images[i] = texseg_packed_image(pixels + i * height * width * bands, TEXSEG_UINT8, height,
                                        width, bands);
        seed_images[i] = i < marked ? seeds + i * height * width : NULL;
    }
    if (txs_open_dataset(&call, images, marked, NULL, &dataset)) {
        if (count == 1)
            on_marked_image(&call, &dataset, seeds, &r);
        else
            on_other_image(&call, &dataset, seed_images, &images[marked], &r);
    }
    return txs_end(&call);
}
