/* Scores each edge: the logit that its two regions are one class. A fixed cost cannot do this,
 * since shading parts one texture further than two textures may lie apart. So a small network
 * weighs how far the means differ against how much each region varies along that same direction,
 * how much of the difference is made in one step at the border, and how the pair compares with the
 * others in the image. It is told neither the image's size nor the count of regions. Two rules add
 * to its logit: for colours that do not overlap, and for flat regions.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: about 8000 products an edge.
 */
#include "discover/merge_inputs.h"
#include "runtime/elementary.h"

/* Added to a value before it is logged or divides, in its own unit. Values well below one count as
 * 0. The network was trained with them. */
#define SIZE_FLOOR 1.0f /* cells, or their sides */
#define PERIMETER_FLOOR 0.5f
#define SHAPE_FLOOR 0.5f
#define SEPARATION_FLOOR 0.05f
#define PART_FLOOR 0.003f /* of a part's variance or squared distance */
#define END_FLOOR 0.002f
#define MAHALANOBIS_FLOOR 1.0f
#define EMBEDDING_FLOOR 0.01f
#define COLOUR_FLOOR 0.01f
#define CONTRAST_GAIN 0.25f /* brings a log magnitude to about 1 */

#define CLEAR_COLOUR_DISTANCE 0.05f /* squared channel units that are plain to see */
#define RULE_LOGIT 6.0f             /* enough to overrule all but the network's surest scores */
#define FLAT_CONTRAST 0.12f  /* a log magnitude well below that of the noise floor, which is 1 */
enum { MIN_FLAT_CELLS = 6 }; /* inside a region, for it to be more than a sliver */
#define DISJOINT_VARIANCES 16.0f /* four standard deviations */
/* The cells, share of the image and mean sample weight of a sizeable, solid region. */
#define MIN_DISJOINT_CELLS 20.0f
#define MIN_DISJOINT_SHARE 0.025f
#define MIN_DISJOINT_WEIGHT 0.5f
/* Sizes and shares are as in an image of at most so many cells, so that a region counts for as much
 * in a slide as in a crop of it. */
#define MAX_WHOLE (64.0f * 64.0f)

enum { EDGES_PER_TASK = 24 };

static float log_input(float value, float floor) {
    return 0.5f * txs_fast_log(value + floor);
}

/* Straight near 0, and within ±2. */
static float squash(float share) {
    return share / (1.0f + 0.5f * fabsf(share));
}

/* How much the image varies between its regions, and its size in cells. */
typedef struct image_summary {
    float size, distance, embedding_distance;
} image_summary;

static image_summary summarise_image(const txs_region_graph *graph) {
    const float *sizes = graph->regions->sizes;
    image_summary found = {0};
    for (size_t a = 1; a < graph->rows; a++)
        found.size += sizes[a];
    for (size_t a = 1; a < graph->rows; a++)
        for (size_t b = 1; b < a; b++) {
            float share = 2.0f * sizes[a] * sizes[b] / (found.size * found.size);
            found.distance += share * graph->distances[a * graph->rows + b];
            found.embedding_distance += share * graph->embedding_distances[a * graph->rows + b];
        }
    return found;
}

static txs_region_inputs region_inputs(const txs_region_graph *graph, size_t label,
                                       float border_length, const txs_end_features *end) {
    const txs_node_features *node = &graph->nodes[label];
    const float *mean = txs_mean_of(graph, label), *smoothed = node->smoothed_variances;
    float size = graph->regions->sizes[label];
    txs_region_inputs in = {
        .log_size = log_input(fminf(size, MAX_WHOLE), SIZE_FLOOR),
        .mean_sample_weight = graph->regions->totals[label] / size,
        .log_shape_index = log_input(node->perimeter / sqrtf(size + SIZE_FLOOR), SHAPE_FLOOR),
        .image_edge_share = node->image_edge / (node->image_edge + node->perimeter + SIZE_FLOOR),
        .shared_border = border_length / (node->perimeter + PERIMETER_FLOOR),
        .perimeter_border_probability =
            node->border_probability / (node->perimeter + PERIMETER_FLOOR),
        .mean_border_probability = mean[TXS_AT_BORDER],
        .fine_contrast = CONTRAST_GAIN * mean[TXS_AT_CONTRAST],
        .coarse_contrast = CONTRAST_GAIN * mean[TXS_AT_CONTRAST + 2],
        .log_smoothed_slowest_variance = log_input(smoothed[TXS_SLOWEST_PART], PART_FLOOR),
        .log_smoothed_slow_variance = log_input(smoothed[TXS_SLOW_PART], PART_FLOOR),
        .log_smoothed_luminance_variance = log_input(smoothed[TXS_LUMINANCE_PART], PART_FLOOR),
        .log_nearest = log_input(node->nearest, MAHALANOBIS_FLOOR),
        .log_nearest_in_embedding = log_input(node->nearest_in_embedding, EMBEDDING_FLOOR),
        .log_end_variance = log_input(end->variance, END_FLOOR),
        .log_end_smoothed_variance = log_input(end->smoothed_variance, END_FLOOR),
        .log_end_embedding_variance = log_input(end->embedding_variance, END_FLOOR),
        .root_overlap = sqrtf(end->overlap)};
    for (size_t part = 0; part < TXS_PARTS; part++)
        in.log_variances[part] = log_input(node->variances[part], PART_FLOOR);
    return in;
}

static void add_border_inputs(const txs_edge_features *border, float colour_distance,
                              txs_merge_inputs *in) {
    float each = border->length ? 1.0f / border->length : 0.0f, step = each * border->contrasts[1];
    in->touching = border->length > 0.0f;
    in->log_length = log_input(border->length, SIZE_FLOOR);
    in->border_probability = each * border->border_probability;
    in->root_border_probability = sqrtf(in->border_probability);
    in->weak_share = each * border->weak_length;
    in->colour_contrast = squash(each * border->colour_contrast / (colour_distance + COLOUR_FLOOR));
    for (size_t depth = 0; depth < TXS_DEPTHS; depth++) {
        in->depths[depth].contrast = squash(each * border->contrasts[depth]);
        in->depths[depth].embedding_contrast = each * border->embedding_contrasts[depth];
    }
    in->contrast_deviation = squash(sqrtf(fabsf(each * border->contrast_squares - step * step)));
}

static float colour_variance(const txs_region_graph *graph, const txs_edge *edge) {
    float sum = 0.0f;
    for (size_t part = TXS_LUMINANCE_PART; part <= TXS_CHROMA_PART; part++)
        sum +=
            graph->nodes[edge->small].variances[part] + graph->nodes[edge->large].variances[part];
    return sum;
}

static void add_flat_inputs(const txs_node_features *small, const txs_node_features *large,
                            txs_merge_inputs *in) {
    bool flat = small->flat_value && large->flat_value;
    float distance = flat ? txs_colour_distance(small->flat_value, large->flat_value) : 0.0f;
    in->same_flat_value = flat && distance < TXS_SAME_COLOUR;
    in->other_flat_value = flat && distance > CLEAR_COLOUR_DISTANCE;
    in->log_flat_cells = flat ? log_input((float)small->flat_cells, SIZE_FLOOR) : 0.0f;
}

static void write_inputs(const txs_region_graph *graph, const image_summary *whole, size_t index,
                         txs_merge_inputs *in) {
    const txs_edge *edge = &graph->edges->list[index];
    const txs_edge_features *border = &graph->edge_features[index];
    in->small = region_inputs(graph, edge->small, border->length, &border->ends[0]);
    in->large = region_inputs(graph, edge->large, border->length, &border->ends[1]);

    float squares[TXS_DESCRIPTOR_SIZE], distances[TXS_PARTS];
    for (size_t k = 0; k < TXS_DESCRIPTOR_SIZE; k++) {
        float step = txs_mean_of(graph, edge->small)[k] - txs_mean_of(graph, edge->large)[k];
        squares[k] = step * step;
    }
    txs_sum_parts(squares, 1.0f, distances);
    for (size_t part = 0; part < TXS_PARTS; part++)
        in->log_part_distances[part] = log_input(distances[part], PART_FLOOR);
    in->root_embedding_distance = sqrtf(distances[TXS_EMBEDDING_PART]);
    in->log_distance =
        log_input(graph->distances[edge->small * graph->rows + edge->large], MAHALANOBIS_FLOOR);

    const txs_node_features *a = &graph->nodes[edge->small], *b = &graph->nodes[edge->large];
    float dy = a->y / (float)a->n_cells - b->y / (float)b->n_cells;
    float dx = a->x / (float)a->n_cells - b->x / (float)b->n_cells;
    float small = graph->regions->sizes[edge->small], large = graph->regions->sizes[edge->large];
    in->log_separation =
        log_input((dy * dy + dx * dx) / (small + large + SIZE_FLOOR), SEPARATION_FLOOR);
    in->root_small_share = sqrtf(fminf(small / fminf(whole->size, MAX_WHOLE), 0.5f));
    in->root_large_share = sqrtf(fminf(large / fminf(whole->size, MAX_WHOLE), 1.0f));
    in->log_image_distance = log_input(whole->distance, MAHALANOBIS_FLOOR);
    in->log_image_embedding_distance = log_input(whole->embedding_distance, EMBEDDING_FLOOR);
    float colour_distance = distances[TXS_LUMINANCE_PART] + distances[TXS_CHROMA_PART];
    in->log_colour_separation =
        log_input(colour_distance / (colour_variance(graph, edge) + PART_FLOOR), MAHALANOBIS_FLOOR);
    add_border_inputs(border, colour_distance, in);
    add_flat_inputs(a, b, in);
}

/* Two sizeable regions whose colours do not overlap at all, like a lake and a desert. Photographs
 * show such pairs as parts of one object too, so the network doubts what a user would not. */
static bool colours_are_disjoint(const txs_region_graph *graph, const image_summary *whole,
                                 const txs_edge *edge) {
    float size = graph->regions->sizes[edge->small];
    bool solid = graph->regions->totals[edge->small] > MIN_DISJOINT_WEIGHT * size;
    float distance = txs_colour_distance(txs_mean_of(graph, edge->small) + TXS_AT_COLOUR,
                                         txs_mean_of(graph, edge->large) + TXS_AT_COLOUR);
    return solid &&
           size > fmaxf(MIN_DISJOINT_CELLS, MIN_DISJOINT_SHARE * fminf(whole->size, MAX_WHOLE)) &&
           distance > DISJOINT_VARIANCES * colour_variance(graph, edge) + CLEAR_COLOUR_DISTANCE;
}

/* A hard edge swamps the statistics of the flat regions beside it, so their flat values decide: two
 * that differ stay apart, and a sliver joins the flat region whose value it has. */
static float logit_by_flat_value(const txs_region_graph *graph, const txs_edge *edge,
                                 const txs_merge_inputs *in) {
    if (graph->nodes[edge->large].flat_cells < MIN_FLAT_CELLS)
        return 0.0f;
    if (graph->nodes[edge->small].flat_cells >= MIN_FLAT_CELLS && in->other_flat_value > 0.0f)
        return -2.0f * RULE_LOGIT;
    bool flat = txs_mean_of(graph, edge->large)[TXS_AT_CONTRAST] < FLAT_CONTRAST;
    return flat ? RULE_LOGIT * in->same_flat_value : 0.0f;
}

typedef struct scoring_job {
    const txs_region_graph *graph;
    image_summary whole;
    txs_forward_pass pass; /* without memory */
    txs_scratch states;
} scoring_job;

static void score_edges(void *argument, size_t index, size_t worker) {
    const scoring_job *job = argument;
    const txs_region_graph *graph = job->graph;
    txs_span own = txs_task_span(index, EDGES_PER_TASK, graph->edges->count);
    txs_merge_inputs *inputs = (txs_merge_inputs *)graph->edges->inputs;
    for (size_t i = own.begin; i < own.end; i++)
        write_inputs(graph, &job->whole, i, &inputs[i]);
    txs_forward_pass pass = job->pass;
    txs_start_pass(&pass, txs_scratch_of(job->states, worker));
    txs_add_nodes(&pass, (txs_run){0, 0, (uint32_t)(own.end - own.begin)},
                  (const float *)&inputs[own.begin], TXS_MERGE_INPUTS, 1);
    const float *logit = txs_finish_pass(&pass);
    for (size_t i = own.begin; i < own.end; i++, logit += pass.network->outputs) {
        txs_edge *edge = &graph->edges->list[i];
        edge->logit = *logit -
                      (colours_are_disjoint(graph, &job->whole, edge) ? RULE_LOGIT : 0.0f) +
                      logit_by_flat_value(graph, edge, &inputs[i]);
    }
}

bool txs_run_merge_network(txs_call *call, const txs_network *network,
                           const txs_region_graph *graph) {
    txs_edges *edges = graph->edges;
    scoring_job job = {graph, summarise_image(graph),
                       .pass =
                           txs_plan_pass(graph->dense, network, 1, EDGES_PER_TASK, EDGES_PER_TASK)};
    job.states = txs_new_scratch(call, job.pass.bytes, 1);
    edges->inputs = (float *)TXS_NEW(call, txs_merge_inputs, edges->count);
    return txs_parallel(call, "classes", txs_ceil_div(edges->count, EDGES_PER_TASK), score_edges,
                        &job);
}
