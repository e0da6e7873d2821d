/* Hands inner parts of the default method to the tests in Python. */
#include "classify/region_classifier.h"
#include "kernels/narrow_band.h"
#include "weights/weights.h"

/* Both octaves have rows of `width` and `width / 2`, and the same step between channels. */
texseg_status band_row(texseg_context *context, const float *fine, const float *coarse,
                       size_t channels, size_t height, size_t width, const float *weights,
                       const float *biases, double typical_step, size_t nodes, float *out) {
    txs_lda_plan plan = {channels,
                         height * width,
                         width,
                         {weights, weights + txs_pointwise_count(channels)},
                         {biases[0], biases[1]},
                         (float)typical_step,
                         nodes};
    txs_call call;
    if (txs_begin(&call, context))
        TXS_KERNELS(&call, narrow_band)
            ->node_inputs(&plan, fine + 2 * width + 2, coarse + width / 2 + 1, nodes, out);
    return txs_end(&call);
}

/* `inputs` is [TXS_CELL_GRIDS][height][width][columns]. */
texseg_status classify(texseg_context *context, float *inputs, size_t height, size_t width,
                       size_t columns, float *weights, size_t classes, size_t hidden, float *first,
                       float *second, double smoothness, const uint16_t *seeds,
                       const uint32_t *likely, float *out) {
    txs_features features = {.normalised = {height, width, columns, inputs, weights}};
    for (size_t k = 0; k < TXS_CELL_GRIDS; k++) {
        features.grids[k].values = inputs + k * height * width * columns;
        features.grids[k].strides[TXS_X] = (ptrdiff_t)columns;
    }
    txs_region_classifier classifier = {TXS_CELL_GRIDS * columns, classes, hidden, first, second};
    txs_call call;
    txs_cells result;
    if (txs_begin(&call, context) &&
        txs_classify_cells(&call, &classifier, &features, (float)smoothness,
                           (txs_priors){seeds, likely}, &result))
        memcpy(out, result.features, height * width * result.columns * sizeof *out);
    return txs_end(&call);
}

/* Writes the standardised channels, out[channels][height][width], that features are taken from. */
texseg_status channels(texseg_context *context, const float *pixels, size_t height, size_t width,
                       size_t bands, float *out) {
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, height, width, bands);
    txs_call call;
    txs_source source;
    txs_preprocessing p = {0};
    if (txs_begin(&call, context) && txs_open_source(&call, &image, &source) &&
        txs_choose_channels(&call, &source, 1, &p))
        for (size_t c = 0; c < p.channels; c++)
            for (size_t i = 0; i < height * width; i++, out++) {
                *out = p.offsets[c];
                for (size_t band = 0; band < bands; band++) {
                    float value;
                    txs_read_row(&source, band, (ptrdiff_t)(i / width), (ptrdiff_t)(i % width), 1,
                                 &value);
                    *out += p.channel_matrix[c * bands + band] * value;
                }
            }
    return txs_end(&call);
}

/* Runs the border network on every place of inputs[height][width][inputs]. */
texseg_status run_border_network(texseg_context *context, const float *inputs, size_t height,
                                 size_t width, float *out) {
    const txs_network *network = &txs_border_network;
    txs_call call;
    if (!txs_begin(&call, context))
        return txs_end(&call);
    txs_forward_pass pass =
        txs_plan_pass(TXS_KERNELS(&call, dense), network, height, width, height * width);
    char *memory = TXS_ZEROS(&call, char, pass.bytes);
    if (memory) {
        txs_start_pass(&pass, memory);
        for (uint32_t y = 0; y < height; y++)
            txs_add_nodes(&pass, (txs_run){y, 0, (uint32_t)width},
                          inputs + y * width * network->inputs, network->inputs, 1);
        memcpy(out, txs_finish_pass(&pass), height * width * network->outputs * sizeof *out);
    }
    return txs_end(&call);
}
