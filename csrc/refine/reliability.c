/* Each class is described by how both classifiers label its held-out marks, by how large and how
 * fine each of them finds it, by whether they agree, and by how much of it is marked. From that,
 * and from the mean of the same over all classes, a small network sets the class's biases in the
 * gate network. So a class of specks listens to the pixel classifier, and a broad one to the
 * regions.
 *
 * Reference: Perez, Strub, de Vries, Dumoulin and Courville, FiLM, AAAI 2018.
 * Cost: a bounded number of places for each class.
 */
#include "refine/reliability.h"

#include "refine/distances.h"
#include "runtime/elementary.h"

enum { PLACES = 2048 }; /* of an image: a class of a thousandth of it still has some */
#define MIN_SHARE 1e-3f /* below which shares are too noisy to tell apart */

static void read_votes(const txs_opinions *opinions, size_t k, txs_position at,
                       const float *chances, float votes[TXS_PLACE_VOTES]) {
    votes[TXS_PIXEL_VOTE] = chances[txs_surprisal_row(opinions, k, at.y)[at.x]];
    votes[TXS_REGION_VOTE] =
        opinions->region_labels[at.y * opinions->source->width + at.x] == opinions->ids[k];
    for (const txs_planes *level = opinions->pooled; level < opinions->pooled + TXS_POOLED_LEVELS;
         level++) {
        votes += TXS_VOTES;
        for (size_t vote = 0; vote < TXS_VOTES; vote++)
            votes[vote] = txs_plane_at(level, k * TXS_VOTES + vote, at.y >> level->level,
                                       at.x >> level->level);
    }
}

bool txs_tally_opinions(txs_call *call, const txs_opinions *opinions, const txs_marks *marks,
                        size_t image, txs_class_tally *tallies) {
    txs_position *places = TXS_NEW(call, txs_position, PLACES);
    if (!txs_ok(call))
        return false;
    float chances[256], votes[TXS_PLACE_VOTES];
    for (size_t i = 0; i < 256; i++)
        chances[i] = txs_fast_exp(-TXS_SURPRISAL_UNIT * (float)i);
    for (size_t i = marks->starts[image]; i < marks->starts[image + 1]; i++) {
        txs_class_tally *tally = &tallies[marks->labels[i]];
        read_votes(opinions, marks->labels[i], marks->places[i], chances, votes);
        tally->marks++;
        for (size_t j = 0; j < TXS_PLACE_VOTES; j++)
            tally->at_marks[j] += votes[j];
    }
    size_t count = txs_spread_places(opinions->source, PLACES, places);
    for (size_t k = 0; k < opinions->classes; k++) {
        txs_class_tally tally = tallies[k];
        for (const txs_position *at = places; at < places + count; at++) {
            read_votes(opinions, k, *at, chances, votes);
            for (size_t j = 0; j < TXS_PLACE_VOTES; j++) {
                tally.votes[j] += votes[j];
                tally.squares[j] += votes[j] * votes[j];
            }
            tally.agreement += votes[TXS_PIXEL_VOTE] * votes[TXS_REGION_VOTE];
            if (opinions->distances.values)
                tally.distance +=
                    votes[TXS_PIXEL_VOTE] * votes[TXS_PIXEL_VOTE] *
                    txs_plane_at(&opinions->distances, k * TXS_DISTANCES + TXS_STRAIGHT,
                                 at->y >> TXS_GATE_LEVEL, at->x >> TXS_GATE_LEVEL);
        }
        tally.places += (float)count;
        tally.pixels += (float)opinions->source->valid_count;
        tallies[k] = tally;
    }
    txs_free(call, places);
    return true;
}

/* A logarithm that is near unit size for the counts and shares that occur. */
static float scaled_log(float value, float limit) {
    return txs_clamp(txs_fast_log(value) / 3.0f, limit);
}

/* Writes TXS_CLASS_CUES numbers. */
static void describe_class(const txs_marks *marks, const txs_pixel_fit *fit,
                           const txs_class_tally *t, size_t k, float *out) {
    float floor = MIN_SHARE * t->places, all_seeded = 0.0f;
    for (size_t other = 0; other < marks->classes; other++)
        all_seeded += (float)marks->seeded[other];
    *out++ = fit->pixels.tested[k];
    *out++ = marks->by_image[k];
    *out++ = fit->fine;
    *out++ = (fit->withstands & TEXSEG_CHANGE_EXPOSURE) != 0;
    *out++ = fit->pixels.recall[k];
    *out++ = fminf(fit->pixels.false_alarm[k], 1.5f);
    *out++ = fit->cells.recall[k];
    *out++ = fminf(fit->cells.false_alarm[k], 1.5f);
    /* How sure each classifier is of the class's own marks, and of the ground about them. */
    for (size_t j = 0; j < TXS_PLACE_VOTES; j++)
        *out++ = t->at_marks[j] / fmaxf(t->marks, 1.0f);
    /* How much contrast its votes keep when pooled: little for a class of fine structure. */
    for (size_t j = TXS_VOTES; j < TXS_PLACE_VOTES; j++)
        *out++ = fminf(t->squares[j] / (t->squares[j % TXS_VOTES] + floor), 1.0f);
    for (size_t vote = 0; vote < TXS_VOTES; vote++)
        *out++ = scaled_log((t->votes[vote] + floor) / t->places, 3.0f);
    *out++ = t->squares[TXS_PIXEL_VOTE] / (t->votes[TXS_PIXEL_VOTE] + floor);
    *out++ = 2.0f * t->agreement / (t->votes[TXS_PIXEL_VOTE] + t->votes[TXS_REGION_VOTE] + floor);
    *out++ = t->distance / (t->squares[TXS_PIXEL_VOTE] + floor);
    /* The seeds: their pixels and sites, and their share of the class and of all seeds. */
    float seeded = (float)marks->seeded[k],
          area = t->pixels * (t->votes[TXS_PIXEL_VOTE] + floor) / t->places;
    *out++ = scaled_log(seeded / 200.0f, 2.0f);
    *out++ = scaled_log((float)txs_max(marks->sites[k], 1) / 20.0f, 1.2f);
    *out++ = scaled_log(fmaxf(seeded / area, 1e-3f), 3.0f);
    *out++ = scaled_log(seeded / all_seeded + MIN_SHARE, 3.0f);
    *out = 1.0f / (float)txs_min(marks->classes, 12);
}

_Static_assert(TXS_CLASS_CUES ==
                   8 + TXS_PLACE_VOTES + (TXS_PLACE_VOTES - TXS_VOTES) + TXS_VOTES + 3 + 5,
               "describe_class writes another number of cues");

float *txs_describe_classes(txs_call *call, const txs_marks *marks, const txs_pixel_fit *fit,
                            const txs_class_tally *tallies) {
    float *cues = TXS_NEW(call, float, marks->classes *TXS_RELIABILITY_INPUTS),
          means[TXS_CLASS_CUES] = {0};
    for (size_t k = 0; cues && k < marks->classes; k++) {
        describe_class(marks, fit, &tallies[k], k, cues + k * TXS_RELIABILITY_INPUTS);
        for (size_t j = 0; j < TXS_CLASS_CUES; j++)
            means[j] += cues[k * TXS_RELIABILITY_INPUTS + j] / (float)marks->classes;
    }
    for (size_t k = 0; cues && k < marks->classes; k++)
        memcpy(cues + k * TXS_RELIABILITY_INPUTS + TXS_CLASS_CUES, means, sizeof means);
    return cues;
}

bool txs_set_biases(txs_call *call, const txs_fusion_weights *weights, const float *cues,
                    size_t classes, txs_fusion *fusion) {
    txs_mlp network = txs_packed_mlp(TXS_RELIABILITY_INPUTS, TXS_RELIABILITY_HIDDEN,
                                     TXS_GATE_BIASES, weights->reliability);
    float *biases = TXS_NEW(call, float, classes *TXS_GATE_BIASES), hidden[TXS_RELIABILITY_HIDDEN];
    for (size_t k = 0; biases && k < classes; k++)
        txs_run_mlp(TXS_KERNELS(call, dense), &network, cues + k * TXS_RELIABILITY_INPUTS, 1, 0,
                    hidden, biases + k * TXS_GATE_BIASES);
    *fusion = (txs_fusion){weights->gates, biases};
    return txs_ok(call);
}
