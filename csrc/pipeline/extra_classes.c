/* Without seeds, but with extra features. Texture finds its classes better than clusters of those
 * do, so the clusters stand in only where texture has too few to give:
 *
 * - They are distinct, and either as many as were asked for, or more than texture finds.
 * - More classes were asked for than texture finds regions of by itself.
 *
 * They then become seeds, as phases do, and the pixel classifier draws their borders.
 */
#include "extra/clusters.h"
#include "pipeline/stages.h"

_Static_assert((int)TXS_MAX_EXTRA_CLUSTERS <= (int)TXS_MAX_PHASES,
               "they are numbered as phases are");

static size_t count_found(const txs_seeds *found) {
    return found->images ? found->ids.count
                         : found->regions.count + (found->filled_image != SIZE_MAX);
}

static bool lacks_regions(txs_call *call, const txs_dataset *dataset,
                          const txs_analysis *analysis) {
    txs_dataset uncounted = *dataset;
    uncounted.settings.n_classes = uncounted.settings.max_classes = 0;
    size_t mark = txs_mark(call);
    txs_seeds found;
    bool lacks = txs_cut_analysis(call, &uncounted, analysis, &found) && !found.images &&
                 count_found(&found) < dataset->settings.n_classes;
    txs_release(call, mark);
    return lacks;
}

static bool mark_clusters(txs_call *call, const txs_dataset *dataset,
                          const txs_extra_clusters *clusters, txs_seeds *seeds) {
    const txs_marks *marks = &clusters->marks;
    uint16_t **images = TXS_ZEROS(call, uint16_t *, dataset->count);
    for (size_t i = 0; images && i < dataset->count; i++)
        for (size_t j = marks->starts[i]; j < marks->starts[i + 1]; j++)
            txs_mark_pixel(call, dataset->sources,
                           (texseg_place){i, marks->places[j].y, marks->places[j].x},
                           clusters->ids[j], images);
    *seeds = (txs_seeds){(const uint16_t *const *)images, .atlas = seeds->atlas,
                         .filled_image = SIZE_MAX};
    return txs_ok(call) &&
           txs_list_seed_ids(call, dataset->sources, seeds->images, dataset->count, &seeds->ids);
}

bool txs_choose_classes(txs_call *call, const txs_dataset *dataset, const txs_analysis *analysis,
                        txs_seeds *seeds) {
    const texseg_texture_settings *s = &dataset->settings;
    if (!txs_cut_analysis(call, dataset, analysis, seeds) || !txs_has_extra(&dataset->extra))
        return txs_ok(call);
    txs_set_progress(call, call->progress, 1.0, 1.0);
    txs_extra_images images = txs_extra_images_of(dataset);
    txs_extra_clusters clusters;
    if (!txs_cluster_extra(call, &images, s->n_classes,
                           s->max_classes ? s->max_classes : TEXSEG_MAX_CLASSES, &clusters))
        return false;
    bool stand_in = s->n_classes ? clusters.count &&
                                       (clusters.distinct || lacks_regions(call, dataset, analysis))
                                 : clusters.count > count_found(seeds);
    return stand_in ? mark_clusters(call, dataset, &clusters, seeds) : txs_ok(call);
}
