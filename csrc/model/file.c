/* The model file; docs/models.md gives its layout. One walk over the fields, by the serialise
 * functions, measures, writes or reads them, so the three cannot disagree. Reading checks each size
 * before it is used. */
#include "classify/pixel_classifier.h"
#include "features/spectra.h"
#include "model/model.h"

enum { VERSION = 2, MAGIC_SIZE = 8, HEADER_SIZE = MAGIC_SIZE + 4 + 8, CHECKSUM_SIZE = 4 };

static const uint8_t magic[MAGIC_SIZE] = {0x89, 'T', 'E', 'X', 'S', 'E', 'G', '\n'};

typedef struct stream {
    txs_call *call;
    const uint8_t *in; /* when reading */
    uint8_t *out;      /* when writing; with neither, the walk measures */
    size_t size, at;
} stream;

static bool validate(stream *s, bool condition) {
    return TXS_REQUIRE(s->call, condition,
                       "the model is damaged: it holds an impossible value before byte %zu", s->at);
}

/* Numbers are stored with their lowest byte first. */
static uint64_t serialise_bits(stream *s, uint64_t value, size_t size) {
    if (s->in && !validate(s, size <= s->size - s->at))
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

/* Returns `low` once the walk has failed, so that sizes stay small. */
static size_t serialise_count(stream *s, size_t value, size_t low, size_t high, size_t multiple) {
    uint64_t count = serialise_bits(s, value, 4);
    return validate(s, count >= low && count <= high && count % multiple == 0) ? (size_t)count
                                                                               : low;
}

static void serialise_double(stream *s, double *value) {
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = serialise_bits(s, bits, sizeof bits);
    memcpy(value, &bits, sizeof bits);
    validate(s, isfinite(*value));
}

static void serialise_floats(stream *s, float *values, size_t count) {
    if (!txs_ok(s->call) || (s->in && !validate(s, count <= (s->size - s->at) / 4)))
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
    validate(s, finite);
}

/* Returns the array: when reading, a new one. */
static float *serialise_array(stream *s, const float *values, size_t count) {
    float *array = (float *)values; /* only read, unless it is replaced */
    if (s->in)
        array = validate(s, count <= (s->size - s->at) / 4) ? TXS_NEW(s->call, float, count) : NULL;
    serialise_floats(s, array, count);
    return array;
}

static void serialise_preprocessing(stream *s, txs_model *model) {
    txs_preprocessing *preprocessing = &model->preprocessing;
    preprocessing->bands = serialise_count(s, preprocessing->bands, 1, TEXSEG_MAX_BANDS, 1);
    preprocessing->channels = serialise_count(s, preprocessing->channels, 1, TXS_MAX_CHANNELS, 1);
    size_t level =
        serialise_count(s, (size_t)(preprocessing->pyramid_level - TXS_MIN_PYRAMID_LEVEL), 0,
                        TXS_MAX_PYRAMID_LEVEL - TXS_MIN_PYRAMID_LEVEL, 1);
    preprocessing->pyramid_level = (int)level + TXS_MIN_PYRAMID_LEVEL;
    preprocessing->ignore_brightness =
        serialise_count(s, preprocessing->ignore_brightness, 0, 1, 1);
    if (s->in)
        preprocessing->scales = TXS_ZEROS(s->call, txs_scale, preprocessing->bands);
    for (size_t band = 0; txs_ok(s->call) && band < preprocessing->bands; band++) {
        txs_scale scale = preprocessing->scales[band];
        serialise_double(s, &scale.offset);
        serialise_double(s, &scale.gain);
        scale.pivot = serialise_bits(s, scale.pivot, 8);
        if (s->in)
            preprocessing->scales[band] = scale;
    }
    preprocessing->channel_matrix = serialise_array(s, preprocessing->channel_matrix,
                                                    preprocessing->channels * preprocessing->bands);
    serialise_floats(s, preprocessing->offsets, preprocessing->channels);
    serialise_floats(s, preprocessing->black, preprocessing->channels);
}

static void serialise_classes(stream *s, txs_model *model) {
    txs_gaussians *gaussians = &model->gaussians;
    uint16_t *ids = model->ids;
    size_t rows =
        1 + (gaussians->count = serialise_count(s, gaussians->count, 1, TEXSEG_MAX_CLASSES, 1));
    size_t columns = gaussians->columns = txs_pointwise_columns(model->preprocessing.channels);
    for (size_t k = 1; txs_ok(s->call) && k < rows; k++)
        ids[k] = (uint16_t)serialise_count(s, ids[k], 1, UINT16_MAX, 1);
    gaussians->sample_counts = serialise_array(s, gaussians->sample_counts, rows);
    gaussians->means = serialise_array(s, gaussians->means, rows * columns);
    gaussians->covariances = serialise_array(s, gaussians->covariances, rows * columns * columns);
}

static void serialise_region_classifier(stream *s, txs_model *model) {
    txs_region_classifier *classifier = &model->classifier;
    classifier->inputs = txs_input_count(model->preprocessing.channels);
    classifier->classes = model->gaussians.count;
    size_t hidden = classifier->hidden =
        serialise_count(s, classifier->hidden, 0, TXS_MAX_HIDDEN, TXS_VECTOR);
    size_t outputs = txs_outputs(classifier);
    classifier->first =
        serialise_array(s, classifier->first, (classifier->inputs + 1) * (outputs + hidden));
    classifier->second = serialise_array(s, classifier->second, hidden * outputs);
}

static void serialise_borders(stream *s, txs_model *model) {
    txs_network *network = &model->borders;
    network->inputs = TXS_BORDER_INPUTS;
    network->outputs = TXS_BORDER_OUTPUTS;
    network->width =
        serialise_count(s, network->width, TXS_VECTOR, TXS_MAX_BORDER_WIDTH, TXS_VECTOR);
    network->blocks = serialise_count(s, network->blocks, 0, TXS_MAX_BLOCKS, 1);
    for (size_t block = 0; block < network->blocks; block++)
        network->dilations[block] =
            serialise_count(s, network->dilations[block], 0, TXS_MAX_DILATION, 1);
    network->weights = serialise_array(s, network->weights, txs_weight_count(network));
}

static void serialise_settings(stream *s, txs_model *model) {
    model->dtype = (texseg_dtype)serialise_count(s, model->dtype, 0, TXS_DTYPES - 1, 1);
    serialise_double(s, &model->value_low);
    serialise_double(s, &model->value_high);
    serialise_floats(s, &model->smoothness, 1);
    model->min_size = serialise_bits(s, model->min_size, 8);
}

static bool has_pixel_classifier(const txs_model *model) {
    return model->pixels.inputs > 0;
}

static void serialise_pixel_classifier(stream *s, txs_model *model) {
    txs_preprocessing *preprocessing = &model->preprocessing;
    size_t inputs = txs_pixel_inputs(preprocessing), classes = model->gaussians.count;
    serialise_count(s, inputs, inputs, inputs, 1);
    /* Probabilities come in the order of the ids, and the classifier's outputs in that of the
     * classes. */
    for (size_t k = 1; k < classes; k++)
        validate(s, model->ids[k] < model->ids[k + 1]);
    size_t hidden =
        serialise_count(s, model->pixels.hidden, TXS_VECTOR, TXS_MAX_HIDDEN, TXS_VECTOR);
    if (txs_has_spectra(preprocessing))
        preprocessing->band_scales =
            serialise_array(s, preprocessing->band_scales, 2 * preprocessing->bands);
    const float *weights =
        serialise_array(s, model->pixels.first, TXS_MLP_WEIGHTS(inputs, hidden, classes));
    model->fusion.gates = serialise_array(s, model->fusion.gates, TXS_GATE_WEIGHTS);
    model->fusion.biases = serialise_array(s, model->fusion.biases, classes * TXS_GATE_BIASES);
    model->skips_borders = serialise_count(s, model->skips_borders, 0, 1, 1);
    model->withstands =
        (unsigned)serialise_count(s, model->withstands, 0, 2 * TEXSEG_CHANGE_ROTATION - 1, 1);
    serialise_floats(s, model->validation.iou, classes);
    model->validation.weakest_image =
        serialise_count(s, model->validation.weakest_image, 0, TEXSEG_MAX_IMAGES, 1);
    serialise_floats(s, &model->validation.weakest_accuracy, 1);
    if (txs_ok(s->call))
        model->pixels = txs_packed_mlp(inputs, hidden, classes, weights);
}

/* Sets all in which a model of format 1 works differently. */
static void mark_as_format_1(txs_model *model) {
    model->four_connected = true;
    model->preprocessing.compress_outliers = false;
}

/* The section is empty. It keeps a model of format 1 as it was, in a copy with metadata. */
static bool is_four_connected(const txs_model *model) {
    return model->four_connected;
}

static void serialise_four_connected(stream *s, txs_model *model) {
    if (s->in)
        mark_as_format_1(model);
}

static bool has_metadata(const txs_model *model) {
    return model->metadata;
}

static void serialise_metadata(stream *s, txs_model *model) {
    uint16_t ids[TEXSEG_MAX_CLASSES];
    size_t classes = txs_list_model_ids(model, ids);
    txs_metadata fields = s->in ? (txs_metadata){0} : *model->metadata;
    serialise_double(s, &fields.spacing_y);
    serialise_double(s, &fields.spacing_x);
    for (size_t k = 0; k < classes; k++)
        fields.colours[k] = (uint32_t)serialise_bits(s, fields.colours[k], 4);
    if (s->out)
        memcpy(s->out + s->at, fields.text, fields.text_size);
    if (s->in) {
        fields.text = (const char *)s->in + s->at, fields.text_size = s->size - s->at;
        txs_metadata *kept = TXS_NEW(s->call, txs_metadata, 1);
        if (validate(s, txs_is_sound_metadata(&fields, classes)))
            *kept = fields, model->metadata = kept;
    }
    s->at += fields.text_size;
}

static bool has_familiar(const txs_model *model) {
    return model->familiar.brief.count > 0;
}

static void serialise_mixture(stream *s, txs_mixture *mixture, size_t columns) {
    mixture->columns = columns;
    mixture->count = serialise_count(s, mixture->count, 1, TXS_MAX_COMPONENTS, 1);
    mixture->means = serialise_array(s, mixture->means, mixture->count * columns);
    mixture->covariance = serialise_array(s, mixture->covariance, columns * columns);
}

static void serialise_familiar(stream *s, txs_model *model) {
    txs_familiar *familiar = &model->familiar;
    serialise_mixture(s, &familiar->brief, TXS_CONTEXT_FEATURES);
    size_t classes = model->gaussians.count;
    familiar->n_full =
        serialise_count(s, familiar->n_full, 0, txs_min(classes, TXS_MAX_FULL), classes);
    for (size_t k = 0; k < familiar->n_full; k++)
        serialise_mixture(s, &familiar->full[k], txs_full_columns(model->preprocessing.channels));
    familiar->reach = serialise_count(s, familiar->reach, 0, TXS_MAX_REACH, 1);
    size_t count = classes * TXS_EXTENTS;
    familiar->limits = serialise_array(s, familiar->limits, count);
    for (size_t i = 0; txs_ok(s->call) && i < count; i++)
        validate(s, familiar->limits[i] >= TXS_MIN_LIMIT);
}

/* In the order of the file. A section may depend on those before it. */
static const struct section {
    char tag[5];
    void (*serialise)(stream *s, txs_model *model);
    bool (*present)(const txs_model *model); /* NULL for the required sections, which come first */
} sections[] = {
    {"SETS", serialise_settings, NULL},
    {"PREP", serialise_preprocessing, NULL},
    {"CLAS", serialise_classes, NULL},
    {"REGN", serialise_region_classifier, NULL},
    {"BORD", serialise_borders, NULL},
    {"PIXL", serialise_pixel_classifier, has_pixel_classifier},
    {"FOUR", serialise_four_connected, is_four_connected},
    {"NOVL", serialise_familiar, has_familiar},
    {"meta", serialise_metadata, has_metadata},
};
enum { SECTIONS = sizeof sections / sizeof *sections, REQUIRED_SECTIONS = 5, TAG_SIZE = 4 };

static bool write_sections(stream *s, txs_model *model) {
    for (const struct section *section = sections; section < sections + SECTIONS; section++) {
        if (section->present && !section->present(model))
            continue;
        for (size_t i = 0; i < TAG_SIZE; i++)
            serialise_bits(s, (uint8_t)section->tag[i], 1);
        stream length = *s;
        s->at += 8;
        section->serialise(s, model);
        serialise_bits(&length, s->at - length.at - 8, 8);
    }
    return txs_ok(s->call);
}

static bool read_sections(stream *s, txs_model *model) {
    size_t next = 0;
    while (s->at < s->size && validate(s, s->size - s->at >= TAG_SIZE)) {
        const uint8_t *tag = s->in + s->at;
        s->at += TAG_SIZE;
        uint64_t length = serialise_bits(s, 0, 8);
        if (!validate(s, length <= s->size - s->at))
            return false;
        stream body = {s->call, s->in, .size = s->at + (size_t)length, .at = s->at};
        s->at = body.size;
        size_t found = 0;
        while (found < SECTIONS && memcmp(tag, sections[found].tag, TAG_SIZE))
            found++;
        /* As in PNG, a tag in lower case says that a reader may do without the section. */
        if (found == SECTIONS && tag[0] >= 'a' && tag[0] <= 'z')
            continue;
        if (!TXS_REQUIRE(
                s->call, found < SECTIONS,
                "the model needs a newer texseg: this one does not know its section at byte %zu",
                body.at) ||
            !validate(s, found == next || (found > next && next >= REQUIRED_SECTIONS)))
            return false;
        sections[found].serialise(&body, model);
        validate(&body, body.at == body.size);
        next = found + 1;
    }
    return validate(s, next >= REQUIRED_SECTIONS);
}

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

static texseg_model *new_model(txs_call *call, const txs_model *model, size_t size) {
    texseg_allocator allocator = txs_allocator(call);
    size_t text_size = model->metadata ? model->metadata->text_size : 0;
    texseg_model *packed = allocator.allocate(allocator.user, sizeof *packed + size + text_size);
    if (!packed) {
        txs_fail(call, TEXSEG_OUT_OF_MEMORY, "out of memory for a model of %zu bytes", size);
        return NULL;
    }
    packed->allocator = allocator;
    packed->size = size;
    packed->info =
        (texseg_model_info){.dtype = model->dtype,
                            .bands = model->preprocessing.bands,
                            .ids = packed->ids,
                            .halo = txs_max(txs_from_working(&model->preprocessing, TXS_MODEL_HALO),
                                            model->pixels.inputs ? TXS_PIXEL_HALO : 0),
                            .grid = txs_max(txs_from_working(&model->preprocessing, TXS_MODEL_GRID),
                                            model->pixels.inputs ? TXS_PIXEL_GRID : 0),
                            .scale = txs_cell_side(&model->preprocessing),
                            .knows_novelty = has_familiar(model),
                            .min_size = model->min_size,
                            .pixel_classifier = has_pixel_classifier(model)};
    packed->info.withstands = model->withstands;
    if (has_pixel_classifier(model))
        packed->info.validation =
            memcpy(packed->validation, model->validation.iou, sizeof packed->validation);
    packed->info.weakest_image = model->validation.weakest_image;
    packed->info.weakest_accuracy = model->validation.weakest_accuracy;
    packed->info.n_classes = txs_list_model_ids(model, packed->ids);
    txs_publish_metadata(model->metadata, (char *)packed->bytes + size, packed);
    return packed;
}

bool txs_pack_model(txs_call *call, const txs_model *model, texseg_model **packed) {
    txs_model fields = *model;
    stream s = {call, .at = HEADER_SIZE};
    if (!write_sections(&s, &fields) || !(*packed = new_model(call, model, s.at + CHECKSUM_SIZE)))
        return false;
    s = (stream){call, .out = (*packed)->bytes, .at = MAGIC_SIZE};
    memcpy(s.out, magic, MAGIC_SIZE);
    serialise_bits(&s, VERSION, 4);
    serialise_bits(&s, (*packed)->size, 8);
    write_sections(&s, &fields);
    serialise_bits(&s, checksum(s.out, s.at), CHECKSUM_SIZE);
    return true;
}

static bool read_model(txs_call *call, const uint8_t *bytes, size_t size, txs_model *model) {
    stream s = {call, bytes, .size = size - CHECKSUM_SIZE, .at = MAGIC_SIZE};
    *model = (txs_model){.preprocessing.compress_outliers = true};
    if (serialise_bits(&s, 0, 4) == 1)
        mark_as_format_1(model);
    s.at = HEADER_SIZE;
    /* Format 1 is the required sections, one after another, without tags. */
    for (size_t i = 0; model->four_connected && i < REQUIRED_SECTIONS; i++)
        sections[i].serialise(&s, model);
    return (model->four_connected || read_sections(&s, model)) && validate(&s, s.at == s.size);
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
    stream s = {call, bytes, .size = size, .at = MAGIC_SIZE};
    unsigned long long version = serialise_bits(&s, 0, 4), declared = serialise_bits(&s, 0, 8);
    s.at = size - CHECKSUM_SIZE;
    return TXS_REQUIRE(call, version <= VERSION,
                       "the model has format version %llu, from a newer texseg; this one reads up "
                       "to version %d",
                       version, VERSION) &&
           TXS_REQUIRE(call, declared <= size,
                       "the model is cut short: it has %zu of its %llu bytes", size, declared) &&
           TXS_REQUIRE(call,
                       version && declared == size &&
                           serialise_bits(&s, 0, CHECKSUM_SIZE) ==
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
