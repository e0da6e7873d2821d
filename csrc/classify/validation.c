/* Cost: a short training for each fold, and one run of the network at every mark. */
#include "classify/validation.h"

bool txs_cross_validate(txs_call *call, txs_noisy_training *t, size_t steps, float *probabilities,
                        txs_held_out *result) {
    const txs_marks *marks = t->samples->marks;
    size_t stride = t->trainer.mlp.stride, counts[TEXSEG_MAX_CLASSES] = {0}, tested = 0;
    *result = (txs_held_out){0};
    for (size_t i = 0; i < marks->count; i++)
        counts[marks->labels[i]]++;
    for (size_t fold = 0;
         fold < TXS_FOLDS && txs_ok(call) && txs_train_without(call, t, fold, steps); fold++) {
        txs_classify_rows(t, &t->samples->marked, fold, probabilities);
        for (size_t i = 0; i < marks->count; i++) {
            size_t label = marks->labels[i];
            if (marks->folds[i] != fold)
                continue;
            result->tested[label] = true;
            for (size_t k = 0; k < marks->classes; k++)
                (k == label ? result->recall : result->false_alarm)[k] +=
                    probabilities[i * stride + k] / (float)counts[label];
        }
    }
    for (size_t k = 0; k < marks->classes; k++) {
        result->mean_recall += result->recall[k];
        tested += result->tested[k];
    }
    result->mean_recall /= (float)txs_max(tested, 1);
    return txs_ok(call);
}

static size_t likeliest(const float *const probabilities[2], const float weights[2], size_t first,
                        size_t classes) {
    size_t best = 0;
    float highest = -INFINITY;
    for (size_t k = 0; k < classes; k++) {
        float score = 0.0f;
        for (size_t expert = 0; expert < 2; expert++)
            score += weights[expert] * txs_fast_log(probabilities[expert][first + k] + 1e-6f);
        if (score > highest)
            best = k, highest = score;
    }
    return best;
}

void txs_validate(const txs_marks *marks, size_t images, const float *const probabilities[2],
                  const float weights[2], txs_validation *validation) {
    size_t stride = txs_round_up(marks->classes, TXS_VECTOR), counts[TEXSEG_MAX_CLASSES] = {0},
           tested_images = 0;
    for (size_t i = 0; i < marks->count; i++)
        counts[marks->labels[i]]++;
    /* In seeded pixels, for which each mark stands. */
    double both[TEXSEG_MAX_CLASSES] = {0}, either[TEXSEG_MAX_CLASSES] = {0};
    *validation = (txs_validation){.weakest_accuracy = 2.0f};
    for (size_t image = 0; image < images; image++) {
        double right = 0.0, total = 0.0;
        for (size_t i = marks->starts[image]; i < marks->starts[image + 1]; i++) {
            if (marks->folds[i] == TXS_NEVER_HELD_OUT)
                continue;
            size_t label = marks->labels[i],
                   found = likeliest(probabilities, weights, i * stride, marks->classes);
            double pixels = (double)marks->seeded[label] / (double)counts[label];
            total += pixels;
            right += found == label ? pixels : 0.0;
            either[label] += pixels;
            (found == label ? both : either)[found] += pixels;
        }
        tested_images += total > 0.0;
        if (total > 0.0 && right / total < validation->weakest_accuracy) {
            validation->weakest_accuracy = (float)(right / total);
            validation->weakest_image = image + 1;
        }
    }
    if (tested_images < 2)
        validation->weakest_image = 0, validation->weakest_accuracy = 0.0f;
    /* Folds within one site are near copies of each other, and would test nothing. */
    for (size_t k = 0; k < marks->classes; k++)
        validation->iou[k] =
            marks->sites[k] > 1 && marks->seeded[k] > 1 ? (float)(both[k] / either[k]) : -1.0f;
}
