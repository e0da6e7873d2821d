/* From a model and features to the labels of pixels. Every step but the sieve is local. */
#include "labels/sieve.h"
#include "pipeline/stages.h"
#include "refine/confidence.h"

/* Where classification and refinement end, as shares of the time, for progress reports. */
#define CLASSIFIED 0.25
#define REFINED 0.95

bool txs_label_features(txs_call *call, const txs_model *model, const txs_features *features,
                        const txs_learned *learned, const txs_hooks *hooks, txs_label_map *classes,
                        txs_labelling *labelling) {
    txs_progress whole = call->progress;
    txs_set_progress(call, whole, 0.0, CLASSIFIED);
    /* Cells keep the classes that were discovered on them. The classifier then gives confidence
     * only. */
    bool discovered = learned && !learned->seed_labels.cells;
    txs_priors priors = {NULL, NULL};
    if (learned)
        priors = (txs_priors){learned->seed_labels.cells, learned->classes.labels};
    if ((!discovered || labelling->confidence) &&
        !txs_classify_cells(call, &model->classifier, features, model->smoothness, priors,
                            &labelling->probabilities))
        return false;
    if (discovered)
        *classes = learned->classes;
    else if (!txs_arg_max(call, &labelling->probabilities, model->classifier.classes, classes))
        return false;

    txs_set_progress(call, whole, CLASSIFIED, REFINED);
    txs_border_inputs borders = {.source = features->source,
                                 .preprocessing = features->preprocessing,
                                 .cells = classes,
                                 .gaussians = &model->gaussians,
                                 .ids = model->ids,
                                 .network = &model->borders,
                                 .smoothness = model->smoothness,
                                 .callback = hooks ? hooks->on_band : NULL,
                                 .user = hooks ? hooks->user : NULL};
    if (!txs_refine_borders(call, &borders, labelling->labels, labelling->confidence))
        return false;

    txs_set_progress(call, whole, REFINED, 1.0);
    return !labelling->confidence ||
           txs_scale_confidence(call, features, &labelling->probabilities, classes,
                                labelling->labels, labelling->confidence);
}

bool txs_apply_constraints(txs_call *call, const txs_source *source, txs_constraints constraints,
                           uint16_t *labels, float *confidence) {
    if (constraints.seeds)
        txs_impose_seeds(call, source, constraints.seeds, NULL, labels, confidence);
    return txs_sieve(call, labels, source->height, source->width, constraints.min_size,
                     constraints.seeds, constraints.keep_classes, confidence);
}
