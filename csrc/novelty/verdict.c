/* From the sums of evidence.c to a verdict. The labels are likely to be wrong if
 *
 *     mean unfamiliarity / MAX_UNFAMILIARITY + mean doubt / MAX_DOUBT > 1
 *
 * or if the image would be more familiar at another size. That has a test of its own, since a
 * magnified image passes for a blurred one, which models withstand.
 */
#include <math.h>
#include <stdbool.h>

#include "texseg.h"

/* Set on the tuning fields. Doubt follows the fusion's weights, so after training those, set
 * MAX_DOUBT again by `benchmarks/novelty.py --only fields`. */
#define MAX_UNFAMILIARITY 0.45
#define MAX_DOUBT 0.16

enum { MIN_PLACES = 4 };  /* for any verdict */
#define MIN_STRANGE 0.5   /* of the first term, for a cause to be sought in the image */
#define OUT_OF_RANGE 0.75 /* of the places, to blame the range of values */
#define UNEXPLAINED 0.5   /* the most of the unfamiliarity that undoing its cause may leave */
/* By how much another size must lower the mean unfamiliarity. Doubling explains noise too. */
#define HALVING_GAIN 0.03
#define DOUBLING_GAIN 0.25

void texseg_evidence_add(texseg_evidence *total, const texseg_evidence *part) {
    if (!total || !part)
        return;
    total->score = fmax(total->score, part->score);
    total->places += part->places;
    total->doubt += part->doubt;
    total->unfamiliar += part->unfamiliar;
    total->too_dark += part->too_dark;
    total->too_bright += part->too_bright;
    total->if_reversed += part->if_reversed;
    total->if_halved += part->if_halved;
    total->if_doubled += part->if_doubled;
}

texseg_verdict texseg_evidence_verdict(const texseg_evidence *e) {
    if (!e || e->places < MIN_PLACES)
        return TEXSEG_FAMILIAR;
    double strange = e->unfamiliar / e->places / MAX_UNFAMILIARITY;
    double unsure = e->doubt / e->places / MAX_DOUBT;
    bool wrong = strange + unsure > 1.0, unlike = strange > MIN_STRANGE;
    if (wrong && unlike && fmax(e->too_dark, e->too_bright) > OUT_OF_RANGE * e->places)
        return TEXSEG_OTHER_VALUE_RANGE;
    if (wrong && unlike && e->if_reversed < UNEXPLAINED * e->unfamiliar)
        return TEXSEG_OTHER_BAND_ORDER;
    if (e->if_halved < e->unfamiliar - HALVING_GAIN * e->places ||
        e->if_doubled < e->unfamiliar - DOUBLING_GAIN * e->places)
        return TEXSEG_OTHER_MAGNIFICATION;
    return !wrong ? TEXSEG_FAMILIAR : strange > unsure ? TEXSEG_OTHER_TEXTURE : TEXSEG_UNSURE;
}

const char *texseg_verdict_message(texseg_verdict verdict) {
    switch (verdict) {
    case TEXSEG_UNSURE:
        return "the model is unsure of much of the image; mark this image too, and fit again";
    case TEXSEG_OTHER_VALUE_RANGE:
        return "the image's values lie outside the range that the model was fitted to; check its "
               "exposure and bit depth, or give its value range";
    case TEXSEG_OTHER_BAND_ORDER:
        return "the image's band order seems to be the reverse of the model's, as BGR is of RGB";
    case TEXSEG_OTHER_MAGNIFICATION:
        return "the image seems to have another magnification than those that the model was fitted "
               "to; resample it to their pixel size";
    case TEXSEG_OTHER_TEXTURE:
        return "much of the image shows a texture that the model never saw; mark this image too, "
               "and fit again";
    default:
        return "";
    }
}
