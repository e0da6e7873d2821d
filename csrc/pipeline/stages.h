/* The stages of the default method, in the order that the data takes:
 *
 *     image          txs_open_dataset       checks it, and chooses the preprocessing
 *     features       txs_extract_features   cells and, for seeds, the pixel pyramid
 *     classes        txs_analyse, and       without seeds, finds regions or phases
 *                    txs_choose_classes
 *     classifier     txs_learn              from seeds, or from those
 *     probabilities  txs_label_regions      by the region classifier, then borders
 *                    txs_label_pixels       by that and the pixel classifier, fused
 *     labels         txs_apply_constraints  seeds and min_size
 *
 * segment.c runs them all. extract.c stops after the features and fit.c after the classifier, and
 * predict.c has a saved model in place of the dataset and the classifier. No stage changes the
 * dataset or the features, so painter.c gives one set of them new seeds again and again.
 */
#ifndef TXS_PIPELINE_STAGES_H
#define TXS_PIPELINE_STAGES_H

#include "classify/training_set.h"
#include "discover/phases.h"
#include "labels/seeds.h"
#include "model/model.h"
#include "novelty/evidence.h"
#include "refine/borders.h"
#include "refine/probabilities.h"
#include "refine/reliability.h"

/* ---- dataset.c ---- */

/* Where training looks into the pipeline and steers it. All are 0 in the public functions. */
typedef struct txs_hooks {
    txs_edges_callback *on_edges;
    txs_phases_callback *on_phases;
    /* Is shown the classes that were found on an image's cells, and may change their labels and
     * count. They are numbered afresh afterwards. It serves a dataset of one image. */
    void (*on_classes)(void *user, txs_label_map *classes);
    txs_band_callback *on_band;
    /* Is shown what fusion is given for a marked image, with the cues of txs_describe_classes. */
    void (*on_opinions)(void *user, const txs_opinions *opinions, const float *cues);
    void *user;
} txs_hooks;

/* Checked images and settings. */
typedef struct txs_dataset {
    texseg_texture_settings settings;
    size_t count;
    txs_source *sources;
    txs_source *content; /* the same, or others in which a fill does not count */
    txs_model blank;     /* a model with its preprocessing and border network, but no classes yet */
    const txs_network *embedding_network, *merge_network, *phase_network;
    txs_hooks hooks;
    /* A lone image has its extra features in its source. Any others are fetched when needed. */
    texseg_extra_features extra;
    const txs_slice_index *slices; /* that the images are, if they come from volumes */
    bool for_itself; /* whether the images are slices of the only volume that is to be labelled */
} txs_dataset;

bool txs_open_dataset(txs_call *call, const texseg_image *images, size_t count,
                      const texseg_texture_settings *settings, txs_dataset *dataset);

static inline txs_extra_images txs_extra_images_of(const txs_dataset *dataset) {
    return (txs_extra_images){dataset->count, dataset->sources, &dataset->extra, dataset->slices};
}

/* ---- discover.c ---- */

/* What a dataset's classes are learned from: seeds, or else regions. */
typedef struct txs_seeds {
    const uint16_t *const *images; /* for each image, its seeds or NULL; NULL if none has any */
    txs_seed_ids ids;
    /* Not NULL if the classes were found. Any seeds then mark phases, and bind no pixel. */
    const txs_atlas *atlas;
    txs_label_map regions; /* on the atlas */
    size_t filled_image;   /* one that shows a fill, which is the last class; or SIZE_MAX */
} txs_seeds;

/* All that is known of a dataset without seeds, whatever the count of classes. */
typedef struct txs_analysis {
    txs_atlas atlas;
    txs_descriptors descriptors;
    txs_hierarchy hierarchy;
    txs_points *points; /* NULL if there can be no phases */
    size_t filled_image;
} txs_analysis;

/* `features` are those of a dataset of one image, or else NULL. Some pixel must count. */
bool txs_analyse(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                 txs_analysis *analysis);

/* Finds as many classes as the dataset's settings ask for. */
bool txs_cut_analysis(txs_call *call, const txs_dataset *dataset, const txs_analysis *analysis,
                      txs_seeds *seeds);

/* Writes a seed unless its pixel is masked. It allocates an image's seeds when they are NULL. */
void txs_mark_pixel(txs_call *call, const txs_source *sources, texseg_place place, size_t id,
                    uint16_t **images);

/* Counts an image's cells that hold only fill. Unless `cells` is NULL, they get `label` there. */
size_t txs_label_fill(const txs_dataset *dataset, size_t image, uint32_t label, uint32_t *cells);

txs_merge_settings txs_plan_merging(const txs_dataset *dataset);

/* ---- extra_classes.c ---- */

/* As txs_cut_analysis, but clusters of any extra features may take the place of what it finds. */
bool txs_choose_classes(txs_call *call, const txs_dataset *dataset, const txs_analysis *analysis,
                        txs_seeds *seeds);

/* ---- learn.c ---- */

/* Checks the seeds, which may be NULL, and that the settings allow the classes that they mark. */
bool txs_open_seeds(txs_call *call, const txs_dataset *dataset, const uint16_t *const *images,
                    txs_seeds *seeds);

/* With seeds of two classes or more, the pixel classifier joins the region classifier. */
static inline bool txs_needs_pixels(const txs_seeds *seeds) {
    return seeds->images && seeds->ids.count > 1;
}

/* What the classes are learned for, which decides how much is spent on them. */
typedef enum txs_purpose {
    TXS_FOR_LABELS,     /* of this image, and nothing else */
    TXS_FOR_THIS_IMAGE, /* with probabilities, or a quick model */
    TXS_FOR_OTHER_IMAGES
} txs_purpose;

typedef struct txs_learned {
    txs_model model; /* without seeds, its ids are the labels until the caller numbers them */
    txs_training_set training_set;
    txs_patches patches; /* for the model's novelty; all zeros if there is to be no model */
    /* With a pixel classifier, whose fusion the model still lacks: */
    txs_marks marks;
    txs_pixel_fit pixel_fit;
    /* What is known of the cells of a dataset of one image: */
    txs_seed_labels seed_labels; /* with `cells` NULL if there are no seeds */
    txs_label_map classes;       /* discovered, or grown from seeds, with 0 where none reached */
    bool settled; /* whether those are final, so that the classifier gives confidence only */
} txs_learned;

/* Learns classes. A dataset of one image needs its `features`. For several they are NULL, and each
 * image's are extracted when they are needed and then freed, which bounds the memory. Some pixel
 * must count. */
bool txs_learn(txs_call *call, const txs_dataset *dataset, const txs_features *features,
               const txs_seeds *seeds, txs_purpose purpose, txs_learned *learned);

/* ---- label.c ---- */

/* Allocates a labelling's classes of cells, and their probabilities. `learned` is what was learned
 * on these very features, or NULL. */
bool txs_classify_regions(txs_call *call, const txs_model *model, const txs_features *features,
                          const txs_learned *learned, txs_labelling *labelling);

/* Does that, unless it is done, and fills the labelling's buffers. `hooks` may be NULL. */
bool txs_label_regions(txs_call *call, const txs_model *model, const txs_features *features,
                       const txs_learned *learned, const txs_hooks *hooks,
                       txs_labelling *labelling);

/* Allocates the opinions of both classifiers of a model that has two, on an unmarked image. */
bool txs_ask_classifiers(txs_call *call, const txs_model *model, const txs_features *features,
                         txs_opinions *opinions);

/* An image with its seeds, and what was learned from them. */
typedef struct txs_marked_image {
    const txs_seeds *seeds;
    txs_learned *learned;
    const txs_hooks *hooks;
    float *probabilities; /* where txs_label_pixels wrote them, if they were asked for */
} txs_marked_image;

/* Labels by both classifiers of a model that has two. For a marked image it also sets the fusion of
 * the learned model; for any other, `marked` is NULL. `classes` are the cells', or NULL if they are
 * not known yet. If `disposable`, the features are freed as soon as they have served. */
bool txs_label_pixels(txs_call *call, const txs_model *model, txs_features *features,
                      bool disposable, txs_marked_image *marked, const txs_label_map *classes,
                      const texseg_outputs *outputs);

typedef struct txs_constraints {
    const uint16_t *seeds; /* may be NULL */
    uint64_t min_size;
    bool keep_classes; /* whether the largest region of each class is exempt from min_size */
    bool four_connected;
} txs_constraints;

/* The last step for the labels of any classifier. `confidence` may be NULL. */
bool txs_apply_constraints(txs_call *call, const txs_source *source, txs_constraints constraints,
                           uint16_t *labels, float *confidence);

/* ---- outputs.c ---- */

/* Checks the caller's outputs, and fills the fields that the caller does not know with 0. */
bool txs_read_outputs(txs_call *call, const texseg_outputs *given, texseg_outputs *outputs);
/* The same for a saved model, which alone can give novelty and evidence. */
bool txs_read_predict_outputs(txs_call *call, const texseg_outputs *given, texseg_outputs *outputs);

/* Gives a labelling the outputs' buffers. Probabilities are made from the labelling as it was
 * before any constraint, so if they are wanted it gets buffers of its own. */
bool txs_new_labelling(txs_call *call, const txs_source *source, const texseg_outputs *outputs,
                       txs_labelling *labelling);

/* Copies a labelling to the outputs, unless it lies there already. */
void txs_copy_labelling(const txs_source *source, const txs_labelling *labelling,
                        const texseg_outputs *outputs);

/* Writes the probabilities, if they are wanted, in the order of the model's ids. `labelled_with`
 * are the ids that the model had when it made the labelling. */
bool txs_write_probabilities(txs_call *call, const txs_model *model, const txs_features *features,
                             const txs_labelling *labelling, const uint16_t *labelled_with,
                             const texseg_outputs *outputs);

/* Puts probabilities[pixels][classes], which may be NULL, in the order of the columns' distinct
 * ids. */
bool txs_sort_columns(txs_call *call, size_t pixels, size_t classes, const uint16_t *ids,
                      float *probabilities);

/* Asks the caller for room for the probabilities. NULL if none are wanted, or on failure. */
float *txs_ask_for_probabilities(txs_call *call, const texseg_outputs *outputs, size_t classes);

/* For so many pixels of which none counts. They have no classes, and so no model. */
bool txs_write_nothing(txs_call *call, size_t pixels, const texseg_outputs *outputs);

/* ---- fit.c ---- */

/* Learns a model for other images. Without seeds, `seeds` gets what is found. `cues`, unless NULL,
 * gets those that its fusion was set by. */
bool txs_fit(txs_call *call, const txs_dataset *dataset, txs_seeds *seeds, txs_learned *learned,
             const float **cues);

/* ---- predict.c ---- */

/* Checks that a model suits a source and can give the outputs, and gives the source its scales. It
 * reads the settings' extra features into `extra`. */
bool txs_prepare_prediction(txs_call *call, const txs_model *model,
                            const texseg_predict_settings *settings, txs_source *source,
                            texseg_extra_features *extra, texseg_outputs *outputs);

/* Refuses seeds, which may be NULL, of an id that the model lacks. */
bool txs_check_corrections(txs_call *call, const texseg_model_info *info, const txs_source *source,
                           const uint16_t *seeds);

bool txs_read_inner(txs_call *call, const texseg_predict_settings *settings,
                    const txs_source *source, txs_rectangle *inner);

/* Fills the outputs, as they are before seeds and min_size, and adds to any evidence. */
bool txs_predict_source(txs_call *call, const txs_model *model, const txs_source *source,
                        txs_rectangle inner, bool reject_unknown, texseg_outputs outputs);

/* ---- segment.c ---- */

/* Runs every stage on a dataset of one image. `features` are its own, with the pyramid, or NULL to
 * extract them. `model` may be NULL. If a hierarchy is asked for, only txs_end may follow. */
bool txs_segment(txs_call *call, const txs_dataset *dataset, const txs_features *features,
                 const uint16_t *seeds, const texseg_outputs *outputs, texseg_model **model);

#endif
