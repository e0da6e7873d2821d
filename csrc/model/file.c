/* The public model is its file: a header, the sections, and a checksum. */
#include "features/depth.h"
#include "model/sections.h"

enum { VERSION = 2, MAGIC_SIZE = 8, HEADER_SIZE = MAGIC_SIZE + 4 + 8, CHECKSUM_SIZE = 4 };

static const uint8_t magic[MAGIC_SIZE] = {0x89, 'T', 'E', 'X', 'S', 'E', 'G', '\n'};

/* The CRC-32 of zlib and PNG, four bytes at a time. */
static uint32_t checksum(const uint8_t *bytes, size_t size) {
    uint32_t table[4][256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t value = i;
        for (size_t bit = 1; bit <= 32; bit++) {
            value = value >> 1 ^ (value & 1) * 0xedb88320u;
            table[(bit - 1) / 8][i] = value;
        }
    }
    for (; size >= 4; size -= 4, bytes += 4)
        crc = table[3][(crc ^ bytes[0]) & 255] ^ table[2][(crc >> 8 ^ bytes[1]) & 255] ^
              table[1][(crc >> 16 ^ bytes[2]) & 255] ^ table[0][crc >> 24 ^ bytes[3]];
    while (size--)
        crc = crc >> 8 ^ table[0][(crc ^ *bytes++) & 255];
    return ~crc;
}

size_t txs_list_model_ids(const txs_model *model, uint16_t ids[TEXSEG_MAX_CLASSES]) {
    size_t count = 0;
    for (uint32_t last = 0, next;; last = next) {
        next = UINT32_MAX;
        for (size_t k = 1; k <= model->gaussians.count; k++)
            next = model->ids[k] > last && model->ids[k] < next ? model->ids[k] : next;
        if (next == UINT32_MAX)
            return count;
        ids[count++] = (uint16_t)next;
    }
}

/* Makes room in the grid and the halo for those of the extra features. */
static void describe_expert(const txs_expert *expert, texseg_model_info *info) {
    info->extra_features = expert->n_features;
    info->extra_weight = expert->weight;
    info->halo = txs_max(info->halo, expert->halo) + expert->reach;
    info->unmasked_halo = txs_max(info->unmasked_halo, expert->halo) + expert->reach;
    for (size_t own = info->grid; expert->grid && info->grid % expert->grid;)
        info->grid += own;
}

static texseg_model *new_model(txs_call *call, const txs_model *model, size_t size) {
    texseg_allocator allocator = txs_allocator(call);
    size_t text_size = model->metadata ? model->metadata->text_size : 0;
    const char *recipe = model->expert.recipe ? model->expert.recipe : "";
    size_t recipe_size = strlen(recipe) + 1;
    texseg_model *packed =
        allocator.allocate(allocator.user, sizeof *packed + size + text_size + recipe_size);
    if (!packed) {
        txs_fail(call, TEXSEG_OUT_OF_MEMORY, "out of memory for a model of %zu bytes", size);
        return NULL;
    }
    packed->allocator = allocator;
    packed->size = size;
    packed->info = (texseg_model_info){
        .dtype = model->dtype,
        .bands = model->preprocessing.bands - model->preprocessing.depth.channels,
        .ids = packed->ids,
        .halo = txs_max(txs_from_working(&model->preprocessing, TXS_MODEL_HALO),
                        model->pixels.inputs ? TXS_PIXEL_HALO : 0),
        .unmasked_halo = txs_max(txs_from_working(&model->preprocessing, TXS_MODEL_HALO),
                                 model->pixels.inputs ? TXS_UNMASKED_HALO : 0),
        .grid = txs_max(txs_from_working(&model->preprocessing, TXS_MODEL_GRID),
                        model->pixels.inputs ? TXS_PIXEL_GRID : 0),
        .scale = txs_cell_side(&model->preprocessing),
        .knows_novelty = txs_has_familiar(model),
        .min_size = model->min_size,
        .pixel_classifier = txs_has_pixel_classifier(model)};
    packed->info.for_volumes = model->for_volumes;
    packed->info.depth_halo = txs_depth_reach(&model->preprocessing.depth) +
                              txs_smoothing_reach(model->depth_deviations, model->gaussians.count);
    packed->info.withstands = model->withstands;
    if (txs_has_pixel_classifier(model))
        packed->info.validation =
            memcpy(packed->validation, model->validation.iou, sizeof packed->validation);
    packed->info.weakest_image = model->validation.weakest_image;
    packed->info.weakest_accuracy = model->validation.weakest_accuracy;
    packed->info.n_classes = txs_list_model_ids(model, packed->ids);
    packed->info.value_low = model->value_low;
    packed->info.value_high = model->value_high;
    packed->info.recipe = memcpy(packed->bytes + size + text_size, recipe, recipe_size);
    describe_expert(&model->expert, &packed->info);
    txs_publish_metadata(model->metadata, (char *)packed->bytes + size, packed);
    return packed;
}

bool txs_pack_model(txs_call *call, const txs_model *model, texseg_model **packed) {
    txs_model fields = *model;
    txs_stream s = {call, .at = HEADER_SIZE};
    if (!txs_write_sections(&s, &fields) ||
        !(*packed = new_model(call, model, s.at + CHECKSUM_SIZE)))
        return false;
    s = (txs_stream){call, .out = (*packed)->bytes, .at = MAGIC_SIZE};
    memcpy(s.out, magic, MAGIC_SIZE);
    txs_serialise_bits(&s, VERSION, 4);
    txs_serialise_bits(&s, (*packed)->size, 8);
    txs_write_sections(&s, &fields);
    txs_serialise_bits(&s, checksum(s.out, s.at), CHECKSUM_SIZE);
    return true;
}

static bool read_model(txs_call *call, const uint8_t *bytes, size_t size, txs_model *model) {
    txs_stream s = {call, bytes, .size = size - CHECKSUM_SIZE, .at = MAGIC_SIZE};
    *model = (txs_model){.preprocessing.compress_outliers = true};
    bool tagged = txs_serialise_bits(&s, 0, 4) > 1;
    s.at = HEADER_SIZE;
    return (tagged ? txs_read_sections(&s, model) : txs_read_format_1(&s, model)) &&
           txs_expect(&s, s.at == s.size);
}

bool txs_unpack_model(txs_call *call, const texseg_model *packed, txs_model *model) {
    return TXS_REQUIRE(call, packed, "model is NULL") &&
           read_model(call, packed->bytes, packed->size, model);
}

static bool check_file(txs_call *call, const uint8_t *bytes, size_t size) {
    if (!TXS_REQUIRE(call, size && !memcmp(bytes, magic, txs_min(size, MAGIC_SIZE)),
                     "this is not a texseg model") ||
        !TXS_REQUIRE(call, size >= HEADER_SIZE + CHECKSUM_SIZE,
                     "the model is cut short: it has only %zu bytes", size))
        return false;
    txs_stream s = {call, bytes, .size = size, .at = MAGIC_SIZE};
    unsigned long long version = txs_serialise_bits(&s, 0, 4),
                       declared = txs_serialise_bits(&s, 0, 8);
    s.at = size - CHECKSUM_SIZE;
    return TXS_REQUIRE(call, version <= VERSION,
                       "the model has format version %llu, from a newer texseg; this one reads up "
                       "to version %d",
                       version, VERSION) &&
           TXS_REQUIRE(call, declared <= size,
                       "the model is cut short: it has %zu of its %llu bytes", size, declared) &&
           TXS_REQUIRE(call,
                       version && declared == size &&
                           txs_serialise_bits(&s, 0, CHECKSUM_SIZE) ==
                               checksum(bytes, size - CHECKSUM_SIZE),
                       "the model is damaged: its checksum does not match");
}

texseg_status texseg_model_load(texseg_context *context, const void *bytes, size_t size,
                                texseg_model **model) {
    txs_call call;
    txs_model fields;
    if (model)
        *model = NULL;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, model && (bytes || !size), "bytes or model is NULL") &&
        check_file(&call, bytes, size) && read_model(&call, bytes, size, &fields) &&
        (*model = new_model(&call, &fields, size)))
        memcpy((*model)->bytes, bytes, size);
    return txs_end(&call);
}

const void *texseg_model_save(const texseg_model *model, size_t *size) {
    if (size)
        *size = model ? model->size : 0;
    return model ? model->bytes : NULL;
}

const texseg_model_info *texseg_model_describe(const texseg_model *model) {
    return model ? &model->info : NULL;
}

void texseg_model_destroy(texseg_model *model) {
    if (model)
        model->allocator.release(model->allocator.user, model);
}
