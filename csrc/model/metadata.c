/* A model's metadata. No label depends on it, and a model gets new metadata only as a copy. */
#include "model/model.h"

/* Whether some text is UTF-8 that a table, a terminal and XML can all hold: it has no control
 * character, no surrogate, and neither U+FFFE nor U+FFFF. */
static bool is_plain_text(const char *text) {
    static const uint32_t least[] = {0x20, 0xa0, 0x800, 0x10000};
    const uint8_t *start = (const uint8_t *)text, *at = start;
    while (*at && at - start <= TEXSEG_MAX_NAME_BYTES) {
        uint32_t lead = *at++;
        if (lead >= 0x7f && (lead < 0xc0 || lead >= 0xf8))
            return false;
        size_t more = (size_t)(lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
        uint32_t code = more ? lead & 0x3fu >> more : lead;
        for (size_t i = 0; i < more; i++, at++) {
            if ((*at & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*at & 0x3fu);
        }
        if (code < least[more] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ||
            code >> 1 == 0xfffe >> 1)
            return false;
    }
    return at - start <= TEXSEG_MAX_NAME_BYTES;
}

static bool is_colour(uint32_t colour) {
    return colour == 0 || colour >> 24 == 0xff;
}

/* Both 0, for an unknown size, counts too. */
static bool is_spacing(double y, double x) {
    return isfinite(y) && isfinite(x) && ((y > 0.0 && x > 0.0) || (y == 0.0 && x == 0.0));
}

txs_metadata txs_metadata_of_spacing(const double spacing[3], size_t classes) {
    static const char empty_texts[1 + TEXSEG_MAX_CLASSES] = {0};
    return (txs_metadata){spacing[1], spacing[2], spacing[0], .text = empty_texts,
                          .text_size = 1 + classes};
}

bool txs_is_sound_metadata(const txs_metadata *metadata, size_t classes) {
    const char *text = metadata->text, *end = text + metadata->text_size;
    if (text == end || end[-1] || !is_spacing(metadata->spacing_y, metadata->spacing_x) ||
        !(metadata->spacing_z == 0.0 || is_spacing(metadata->spacing_z, metadata->spacing_x)))
        return false;
    for (size_t k = 0; k <= classes; k++, text += strlen(text) + 1)
        if (text == end || !is_plain_text(text) || (k && !is_colour(metadata->colours[k - 1])))
            return false;
    return text == end;
}

void txs_publish_metadata(const txs_metadata *metadata, char *room, texseg_model *packed) {
    texseg_metadata *shown = &packed->metadata;
    *shown = (texseg_metadata){sizeof *shown, packed->names, packed->colours, .unit = ""};
    packed->info.metadata = shown;
    if (metadata) {
        shown->spacing_y = metadata->spacing_y, shown->spacing_x = metadata->spacing_x;
        shown->spacing_z = metadata->spacing_z;
        shown->unit = memcpy(room, metadata->text, metadata->text_size);
    }
    for (size_t k = 0; k < packed->info.n_classes; k++) {
        packed->names[k] = metadata ? room += strlen(room) + 1 : "";
        packed->colours[k] = metadata ? metadata->colours[k] : 0;
    }
}

static void append(txs_metadata *metadata, char *text, const char *more) {
    size_t size = strlen(more) + 1;
    memcpy(text + metadata->text_size, more, size);
    metadata->text_size += size;
}

/* Checks the caller's metadata. Returns NULL on failure, or if it says nothing. */
static const txs_metadata *gather(txs_call *call, const texseg_model_info *info,
                                  const texseg_metadata *given) {
    static const char rule[] = "must be UTF-8 of at most 255 bytes, without control characters";
    txs_metadata *metadata = TXS_ZEROS(call, txs_metadata, 1);
    char *text = TXS_NEW(call, char, TXS_MAX_METADATA_TEXT);
    const char *unit = given->unit ? given->unit : "";
    if (!TXS_REQUIRE(call, is_spacing(given->spacing_y, given->spacing_x),
                     "spacing must be positive and finite") ||
        !TXS_REQUIRE(call,
                     info->for_volumes ? is_spacing(given->spacing_z, given->spacing_x)
                                       : given->spacing_z == 0.0,
                     "the spacing of a model of %s",
                     info->for_volumes ? "volumes has three positive lengths, (z, y, x)"
                                       : "images has two lengths, (y, x)") ||
        !TXS_REQUIRE(call, is_plain_text(unit), "the unit %s", rule))
        return NULL;
    *metadata = (txs_metadata){given->spacing_y, given->spacing_x, given->spacing_z, .text = text};
    bool says_something = given->spacing_y > 0.0;
    append(metadata, text, says_something ? unit : "");
    for (size_t k = 0; k < info->n_classes; k++) {
        const char *name = given->names && given->names[k] ? given->names[k] : "";
        uint32_t colour = metadata->colours[k] = given->colours ? given->colours[k] : 0;
        if (!TXS_REQUIRE(call, is_plain_text(name), "the name of class %d %s", info->ids[k],
                         rule) ||
            !TXS_REQUIRE(call, is_colour(colour), "the colour of class %d must be 0xFFRRGGBB or 0",
                         info->ids[k]))
            return NULL;
        append(metadata, text, name);
        says_something |= *name || colour;
    }
    return says_something ? metadata : NULL;
}

texseg_status texseg_model_with_metadata(texseg_context *context, const texseg_model *model,
                                         const texseg_metadata *given, texseg_model **copy) {
    txs_call call;
    txs_model fields;
    texseg_metadata metadata = {.size = sizeof metadata};
    if (copy)
        *copy = NULL;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, copy, "copy is NULL") &&
        txs_read_settings(&call, given, &metadata, sizeof metadata) &&
        txs_unpack_model(&call, model, &fields)) {
        fields.metadata = gather(&call, &model->info, &metadata);
        if (txs_ok(&call))
            txs_pack_model(&call, &fields, copy);
    }
    return txs_end(&call);
}

static bool is_near(double a, double b) {
    return a <= b * TEXSEG_SPACING_RATIO && b <= a * TEXSEG_SPACING_RATIO;
}

bool txs_is_same_spacing(const double a[3], const double b[3]) {
    return is_near(a[0], b[0]) && is_near(a[1], b[1]) && is_near(a[2], b[2]);
}

bool txs_check_spacing(txs_call *call, const texseg_metadata *fitted, const double spacing[3]) {
    double own[3] = {fitted->spacing_z > 0.0 ? fitted->spacing_z : spacing[0], fitted->spacing_y,
                     fitted->spacing_x};
    return TXS_REQUIRE(call, own[1] == 0.0 || txs_is_same_spacing(spacing, own),
                       "spacing is (%g, %g, %g), but the model was fitted at (%g, %g, %g)",
                       spacing[0], spacing[1], spacing[2], own[0], own[1], own[2]);
}

texseg_status texseg_model_check_spacing(texseg_context *context, const texseg_model *model,
                                         double spacing_y, double spacing_x) {
    txs_call call;
    if (txs_begin(&call, context) && TXS_REQUIRE(&call, model, "model is NULL") &&
        TXS_REQUIRE(&call, is_spacing(spacing_y, spacing_x),
                    "spacing must be positive and finite")) {
        const texseg_metadata *own = &model->metadata;
        if (spacing_y > 0.0 && own->spacing_y > 0.0 &&
            !(is_near(spacing_y, own->spacing_y) && is_near(spacing_x, own->spacing_x)))
            txs_fail(&call, TEXSEG_INVALID_ARGUMENT,
                     "the pixel size is %g x %g, but the model was fitted at %g x %g", spacing_x,
                     spacing_y, own->spacing_x, own->spacing_y);
    }
    return txs_end(&call);
}
