/* What each section of a model file holds; docs/model-file.md gives the layout. */
#include "model/sections.h"

#include "classify/pixel_classifier.h"
#include "features/spectra.h"

static void serialise_preprocessing(txs_stream *s, txs_model *model) {
    txs_preprocessing *preprocessing = &model->preprocessing;
    preprocessing->bands = txs_serialise_count(s, preprocessing->bands, 1, TEXSEG_MAX_BANDS, 1);
    preprocessing->channels =
        txs_serialise_count(s, preprocessing->channels, 1, TXS_MAX_CHANNELS, 1);
    size_t level =
        txs_serialise_count(s, (size_t)(preprocessing->working_level - TXS_MIN_WORKING_LEVEL), 0,
                            TXS_MAX_WORKING_LEVEL - TXS_MIN_WORKING_LEVEL, 1);
    preprocessing->working_level = (int)level + TXS_MIN_WORKING_LEVEL;
    preprocessing->ignore_brightness =
        txs_serialise_count(s, preprocessing->ignore_brightness, 0, 1, 1);
    if (s->in)
        preprocessing->scales = TXS_ZEROS(s->call, txs_scale, preprocessing->bands);
    for (size_t band = 0; txs_ok(s->call) && band < preprocessing->bands; band++) {
        txs_scale scale = preprocessing->scales[band];
        txs_serialise_double(s, &scale.offset);
        txs_serialise_double(s, &scale.gain);
        scale.pivot = txs_serialise_bits(s, scale.pivot, 8);
        if (s->in)
            preprocessing->scales[band] = scale;
    }
    preprocessing->channel_matrix = txs_serialise_array(
        s, preprocessing->channel_matrix, preprocessing->channels * preprocessing->bands);
    txs_serialise_floats(s, preprocessing->offsets, preprocessing->channels);
    txs_serialise_floats(s, preprocessing->black, preprocessing->channels);
}

static void serialise_classes(txs_stream *s, txs_model *model) {
    txs_gaussians *gaussians = &model->gaussians;
    uint16_t *ids = model->ids;
    size_t rows =
        1 + (gaussians->count = txs_serialise_count(s, gaussians->count, 1, TEXSEG_MAX_CLASSES, 1));
    size_t columns = gaussians->columns = txs_pointwise_columns(model->preprocessing.channels);
    for (size_t k = 1; txs_ok(s->call) && k < rows; k++)
        ids[k] = (uint16_t)txs_serialise_count(s, ids[k], 1, UINT16_MAX, 1);
    gaussians->sample_counts = txs_serialise_array(s, gaussians->sample_counts, rows);
    gaussians->means = txs_serialise_array(s, gaussians->means, rows * columns);
    gaussians->covariances =
        txs_serialise_array(s, gaussians->covariances, rows * columns * columns);
}

static void serialise_region_classifier(txs_stream *s, txs_model *model) {
    txs_region_classifier *classifier = &model->classifier;
    classifier->inputs = txs_input_count(model->preprocessing.channels);
    classifier->classes = model->gaussians.count;
    size_t hidden = classifier->hidden =
        txs_serialise_count(s, classifier->hidden, 0, TXS_MAX_HIDDEN, TXS_VECTOR);
    size_t outputs = txs_outputs(classifier);
    classifier->first =
        txs_serialise_array(s, classifier->first, (classifier->inputs + 1) * (outputs + hidden));
    classifier->second = txs_serialise_array(s, classifier->second, hidden * outputs);
}

static void serialise_borders(txs_stream *s, txs_model *model) {
    txs_network *network = &model->borders;
    network->inputs = TXS_BORDER_INPUTS;
    network->outputs = TXS_BORDER_OUTPUTS;
    network->width =
        txs_serialise_count(s, network->width, TXS_VECTOR, TXS_MAX_BORDER_WIDTH, TXS_VECTOR);
    network->blocks = txs_serialise_count(s, network->blocks, 0, TXS_MAX_BLOCKS, 1);
    for (size_t block = 0; block < network->blocks; block++)
        network->dilations[block] =
            txs_serialise_count(s, network->dilations[block], 0, TXS_MAX_DILATION, 1);
    network->weights = txs_serialise_array(s, network->weights, txs_weight_count(network));
}

static void serialise_settings(txs_stream *s, txs_model *model) {
    model->dtype = (texseg_dtype)txs_serialise_count(s, model->dtype, 0, TXS_DTYPES - 1, 1);
    txs_serialise_double(s, &model->value_low);
    txs_serialise_double(s, &model->value_high);
    txs_serialise_floats(s, &model->smoothness, 1);
    model->min_size = txs_serialise_bits(s, model->min_size, 8);
}

static void serialise_pixel_classifier(txs_stream *s, txs_model *model) {
    txs_preprocessing *preprocessing = &model->preprocessing;
    size_t inputs = txs_pixel_inputs(preprocessing), classes = model->gaussians.count;
    unsigned long long stored = txs_serialise_bits(s, inputs, 4);
    if (!TXS_REQUIRE(s->call, stored == inputs,
                     "the model has %llu pixel features, but this texseg has %zu; fit it again",
                     stored, inputs))
        return;
    /* Each output of the classifier gives a column of the probabilities. */
    uint16_t ids[TEXSEG_MAX_CLASSES];
    txs_expect(s, txs_list_model_ids(model, ids) == classes);
    size_t hidden =
        txs_serialise_count(s, model->pixels.hidden, TXS_VECTOR, TXS_MAX_HIDDEN, TXS_VECTOR);
    if (txs_has_spectra(preprocessing))
        preprocessing->band_scales =
            txs_serialise_array(s, preprocessing->band_scales, 2 * preprocessing->bands);
    const float *weights =
        txs_serialise_array(s, model->pixels.first, TXS_MLP_WEIGHTS(inputs, hidden, classes));
    model->fusion.gates = txs_serialise_array(s, model->fusion.gates, TXS_GATE_WEIGHTS);
    model->fusion.biases = txs_serialise_array(s, model->fusion.biases, classes * TXS_GATE_BIASES);
    model->skips_borders = txs_serialise_count(s, model->skips_borders, 0, 1, 1);
    model->withstands =
        (unsigned)txs_serialise_count(s, model->withstands, 0, 2 * TEXSEG_CHANGE_ROTATION - 1, 1);
    txs_serialise_floats(s, model->validation.iou, classes);
    model->validation.weakest_image =
        txs_serialise_count(s, model->validation.weakest_image, 0, TEXSEG_MAX_IMAGES, 1);
    txs_serialise_floats(s, &model->validation.weakest_accuracy, 1);
    if (txs_ok(s->call))
        model->pixels = txs_packed_mlp(inputs, hidden, classes, weights);
}

/* Sets all in which a model of format 1 works differently. */
static void mark_as_format_1(txs_model *model) {
    model->four_connected = model->wide_bands = true;
    model->preprocessing.compress_outliers = false;
}

/* The section is empty. It keeps a model of format 1 as it was, in a copy with metadata. */
static bool is_four_connected(const txs_model *model) {
    return model->four_connected;
}

static void serialise_four_connected(txs_stream *s, txs_model *model) {
    if (s->in)
        mark_as_format_1(model);
}

static bool is_for_volumes(const txs_model *model) {
    return model->for_volumes;
}

static void serialise_depth(txs_stream *s, txs_model *model) {
    txs_preprocessing *preprocessing = &model->preprocessing;
    txs_depth_filters *filters = &preprocessing->depth;
    size_t spare = txs_min(preprocessing->bands, preprocessing->channels) - 1;
    filters->channels =
        txs_serialise_count(s, filters->channels, 0, txs_min(spare, TXS_MAX_DEPTH_CHANNELS), 1);
    for (size_t scale = 0; filters->channels && scale < TXS_DEPTH_SCALES; scale++)
        filters->lags[scale] = txs_serialise_count(s, filters->lags[scale], 1, TXS_MAX_LAG, 1);
    txs_serialise_floats(s, filters->means, TXS_DEPTH_RESPONSES);
    for (size_t channel = 0; channel < filters->channels; channel++)
        txs_serialise_floats(s, filters->weights[channel], TXS_DEPTH_RESPONSES);
    const float *deviations = model->depth_deviations;
    txs_serialise_floats(s, model->depth_deviations, model->gaussians.count);
    for (size_t k = 0; k < model->gaussians.count; k++)
        txs_expect(s, deviations[k] >= 0.0f && 2.0f * deviations[k] <= TXS_MAX_SMOOTHING_REACH);
    model->for_volumes = true;
}

static bool has_metadata(const txs_model *model) {
    return model->metadata;
}

static void serialise_metadata(txs_stream *s, txs_model *model) {
    uint16_t ids[TEXSEG_MAX_CLASSES];
    size_t classes = txs_list_model_ids(model, ids);
    txs_metadata fields = s->in ? (txs_metadata){0} : *model->metadata;
    txs_serialise_double(s, &fields.spacing_y);
    txs_serialise_double(s, &fields.spacing_x);
    if (model->for_volumes) {
        txs_serialise_double(s, &fields.spacing_z);
        txs_expect(s, (fields.spacing_z > 0.0) == (fields.spacing_x > 0.0));
    }
    for (size_t k = 0; k < classes; k++)
        fields.colours[k] = (uint32_t)txs_serialise_bits(s, fields.colours[k], 4);
    if (s->out)
        memcpy(s->out + s->at, fields.text, fields.text_size);
    if (s->in) {
        fields.text = (const char *)s->in + s->at, fields.text_size = s->size - s->at;
        txs_metadata *kept = TXS_NEW(s->call, txs_metadata, 1);
        if (txs_expect(s, txs_is_sound_metadata(&fields, classes)))
            *kept = fields, model->metadata = kept;
    }
    s->at += fields.text_size;
}

static void serialise_mixture(txs_stream *s, txs_mixture *mixture, size_t columns) {
    mixture->columns = columns;
    mixture->count = txs_serialise_count(s, mixture->count, 1, TXS_MAX_COMPONENTS, 1);
    mixture->means = txs_serialise_array(s, mixture->means, mixture->count * columns);
    mixture->covariance = txs_serialise_array(s, mixture->covariance, columns * columns);
}

static void serialise_familiar(txs_stream *s, txs_model *model) {
    txs_familiar *familiar = &model->familiar;
    serialise_mixture(s, &familiar->brief, TXS_CONTEXT_FEATURES);
    size_t classes = model->gaussians.count;
    familiar->n_full =
        txs_serialise_count(s, familiar->n_full, 0, txs_min(classes, TXS_MAX_FULL), classes);
    for (size_t k = 0; k < familiar->n_full; k++)
        serialise_mixture(s, &familiar->full[k], txs_full_columns(model->preprocessing.channels));
    familiar->reach = txs_serialise_count(s, familiar->reach, 0, TXS_MAX_REACH, 1);
    size_t count = classes * TXS_EXTENTS;
    familiar->limits = txs_serialise_array(s, familiar->limits, count);
    for (size_t i = 0; txs_ok(s->call) && i < count; i++)
        txs_expect(s, familiar->limits[i] >= TXS_MIN_LIMIT);
}

static bool has_expert(const txs_model *model) {
    return model->expert.n_features;
}

static const char *serialise_recipe(txs_stream *s, const char *recipe) {
    size_t size =
        1 + txs_serialise_count(s, s->in ? 0 : strlen(recipe), 0, TEXSEG_MAX_RECIPE_BYTES, 1);
    if (s->out)
        memcpy(s->out + s->at, recipe, size);
    if (s->in) {
        recipe = (const char *)s->in + s->at;
        if (!txs_expect(s, size <= s->size - s->at && memchr(recipe, 0, size) == recipe + size - 1))
            return NULL;
    }
    s->at += size;
    return recipe;
}

static void serialise_expert(txs_stream *s, txs_model *model) {
    txs_expert *e = &model->expert;
    e->recipe = serialise_recipe(s, e->recipe);
    e->grid = txs_serialise_count(s, e->grid, 1, TXS_MAX_EXTRA_GRID, 1);
    e->halo = txs_serialise_count(s, e->halo, 0, TXS_MAX_EXTRA_HALO, 1);
    e->reach = txs_serialise_count(s, e->reach, 0, TXS_MAX_EXPERT_REACH, 1);
    size_t count = e->n_features =
        txs_serialise_count(s, e->n_features, 1, TEXSEG_MAX_EXTRA_FEATURES, 1);
    size_t n = e->n_landmarks =
        txs_serialise_count(s, e->n_landmarks, TXS_VECTOR, TXS_MAX_LANDMARKS, TXS_VECTOR);
    e->centres = txs_serialise_array(s, e->centres, count);
    e->gains = txs_serialise_array(s, e->gains, count);
    e->landmarks = txs_serialise_array(s, e->landmarks, n * txs_round_up(count, TXS_VECTOR));
    txs_serialise_floats(s, &e->typical, 1);
    txs_serialise_floats(s, &e->limit, 1);
    txs_serialise_floats(s, &e->weight, 1);
    txs_expect(s, e->typical >= 0.0f && (e->limit == 0.0f || e->limit > e->typical));
    txs_expect(s, e->weight >= 0.0f && e->weight <= TXS_MAX_EXPERT_WEIGHT);
    if (e->weight > 0.0f && txs_expect(s, txs_has_pixel_classifier(model))) {
        txs_serialise_floats(s, &e->sharpness, 1);
        e->coefficients = txs_serialise_array(
            s, e->coefficients, (n + 1) * txs_round_up(model->gaussians.count, TXS_VECTOR));
    }
}

/* In the order of the file. A section may depend on those before it. */
static const struct section {
    char tag[5];
    void (*serialise)(txs_stream *s, txs_model *model);
    bool (*present)(const txs_model *model); /* NULL for the required sections, which come first */
} sections[] = {
    {"SETS", serialise_settings, NULL},
    {"PREP", serialise_preprocessing, NULL},
    {"CLAS", serialise_classes, NULL},
    {"REGN", serialise_region_classifier, NULL},
    {"BORD", serialise_borders, NULL},
    {"PIXL", serialise_pixel_classifier, txs_has_pixel_classifier},
    {"FOUR", serialise_four_connected, is_four_connected},
    {"NOVL", serialise_familiar, txs_has_familiar},
    {"DPTH", serialise_depth, is_for_volumes},
    {"XTRA", serialise_expert, has_expert},
    {"meta", serialise_metadata, has_metadata},
};
enum { SECTIONS = sizeof sections / sizeof *sections, REQUIRED_SECTIONS = 5, TAG_SIZE = 4 };

bool txs_write_sections(txs_stream *s, txs_model *model) {
    for (const struct section *section = sections; section < sections + SECTIONS; section++) {
        if (section->present && !section->present(model))
            continue;
        for (size_t i = 0; i < TAG_SIZE; i++)
            txs_serialise_bits(s, (uint8_t)section->tag[i], 1);
        txs_stream length = *s;
        s->at += 8;
        section->serialise(s, model);
        txs_serialise_bits(&length, s->at - length.at - 8, 8);
    }
    return txs_ok(s->call);
}

bool txs_read_sections(txs_stream *s, txs_model *model) {
    size_t next = 0;
    while (s->at < s->size && txs_expect(s, s->size - s->at >= TAG_SIZE)) {
        const uint8_t *tag = s->in + s->at;
        s->at += TAG_SIZE;
        uint64_t length = txs_serialise_bits(s, 0, 8);
        if (!txs_expect(s, length <= s->size - s->at))
            return false;
        txs_stream body = {s->call, s->in, .size = s->at + (size_t)length, .at = s->at};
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
            !txs_expect(s, found == next || (found > next && next >= REQUIRED_SECTIONS)))
            return false;
        sections[found].serialise(&body, model);
        txs_expect(&body, body.at == body.size);
        next = found + 1;
    }
    return txs_expect(s, next >= REQUIRED_SECTIONS);
}

/* Format 1 is the required sections, one after another, without tags. */
bool txs_read_format_1(txs_stream *s, txs_model *model) {
    mark_as_format_1(model);
    for (size_t i = 0; i < REQUIRED_SECTIONS; i++)
        sections[i].serialise(s, model);
    return txs_ok(s->call);
}
