/* The fuzz target: any bytes either are refused with a message, or load and predict known ids.
 * `make fuzz` runs it under libFuzzer, and test_damaged_models.c from a fixed seed. */
#include "fuzz_model.h"

#include "support.h"

enum { LENGTH_AT = 12, HEADER_SIZE = 20, CHECKSUM_SIZE = 4 };
enum { DEPTH = 3, HEIGHT = 5, WIDTH = 11, VOXELS = DEPTH * HEIGHT * WIDTH };

size_t models_used;

static void store(uint8_t *bytes, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

/* Puts the length and the CRC-32 right, or no mutation would get past them. */
static void seal(uint8_t *bytes, size_t size) {
    static uint32_t table[256];
    for (uint32_t i = 1; i < 256 && !table[i]; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320u;
    }
    store(bytes + LENGTH_AT, size, 8);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size - CHECKSUM_SIZE; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 255];
    store(bytes + size - CHECKSUM_SIZE, ~crc, CHECKSUM_SIZE);
}

/* Asks for every output. The `options` are bits, taken from the input. */
static void predict(texseg_context *context, const texseg_model *model, unsigned options) {
    static uint8_t pixels[VOXELS * TEXSEG_MAX_BANDS * sizeof(double)];
    static float confidence[VOXELS], novelty[VOXELS], probabilities[VOXELS * TEXSEG_MAX_CLASSES];
    const texseg_model_info *info = texseg_model_describe(model);
    const texseg_metadata *metadata = info->metadata;
    size_t depth = info->for_volumes ? DEPTH : 1;
    draw_two_textures(pixels, depth * HEIGHT, WIDTH, info->bands * sizeof(double));
    texseg_volume volume = {texseg_packed_image(pixels, info->dtype, HEIGHT, WIDTH, info->bands),
                            depth, .spacing = {1.0, 1.0, 1.0}};
    volume.slice_stride = HEIGHT * volume.slice.row_stride;
    if (metadata->spacing_z > 0.0) {
        volume.spacing[0] = metadata->spacing_z;
        volume.spacing[1] = metadata->spacing_y, volume.spacing[2] = metadata->spacing_x;
    }
    texseg_predict_settings settings = {sizeof settings, .reject_unknown = options & 1};
    static float extra_values[TEXSEG_MAX_EXTRA_FEATURES + WIDTH] = {1.0f, 0.5f, 0.0f, 2.0f};
    const texseg_feature_grid grid = {sizeof grid,          {depth, 1, WIDTH}, {1, HEIGHT, 1},
                                      info->extra_features, extra_values,      .strides = {0, 0, 1},
                                      .feature_stride = 1};
    texseg_extra_features extra = {sizeof extra, .grids = (const texseg_feature_grid *[]){&grid}};
    settings.extra_features = info->extra_features ? &extra : NULL;
    uint16_t labels[VOXELS], corrections[VOXELS] = {[WIDTH + 1] = info->ids[0]};
    const uint16_t *seeds = options & 2 ? corrections : NULL;
    texseg_evidence evidence;
    texseg_outputs outputs = {sizeof outputs, labels, confidence, .evidence = &evidence};
    outputs.probabilities = options & 4 ? give_room : NULL, outputs.user = probabilities;
    outputs.novelty = options & 8 && info->knows_novelty ? novelty : NULL;
    texseg_status status =
        info->for_volumes
            ? texseg_predict_volume(context, model, &volume, seeds, &settings, &outputs)
            : texseg_predict_into(context, model, &volume.slice, seeds, &settings, &outputs);
    if (status != TEXSEG_OK) {
        CHECK(texseg_context_message(context)[0]);
        return;
    }
    models_used++;
    for (size_t i = 0; i < depth * HEIGHT * WIDTH; i++) {
        int known = labels[i] == 0;
        for (size_t k = 0; k < info->n_classes; k++)
            known |= labels[i] == info->ids[k];
        CHECK(known);
    }
}

/* Metadata that loads is metadata that a caller could have given. */
static void copy_metadata(texseg_context *context, const texseg_model *model) {
    const texseg_model_info *info = texseg_model_describe(model);
    texseg_model *copy;
    CHECK(texseg_model_with_metadata(context, model, info->metadata, &copy) == TEXSEG_OK);
    for (size_t k = 0; k < info->n_classes; k++)
        CHECK(!strcmp(texseg_model_describe(copy)->metadata->names[k], info->metadata->names[k]));
    texseg_model_destroy(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = malloc(size ? size : 1);
    texseg_context *context = texseg_context_create(NULL);
    CHECK(bytes && context);
    memcpy(bytes, data, size);
    if (size >= HEADER_SIZE + CHECKSUM_SIZE)
        seal(bytes, size);
    texseg_model *model;
    if (texseg_model_load(context, bytes, size, &model) == TEXSEG_OK) {
        copy_metadata(context, model);
        predict(context, model, bytes[size - 1]);
    } else {
        CHECK(!model && texseg_context_message(context)[0]);
    }
    texseg_model_destroy(model);
    texseg_context_destroy(context);
    free(bytes);
    return 0;
}
