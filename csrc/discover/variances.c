/* How much each region varies: in all, and along the line to each region that it shares an edge
 * with. A descriptor x of region a lies on the line to region b at
 *
 *     t = (x - m_a)' S^-1 (m_b - m_a) / distance(a, b)
 *
 * so t is 0 at a's mean and 1 at b's. The variance of the blurred descriptors leaves out the noise
 * of single cells, and so measures slow drift, such as shading.
 *
 * Cost: a bounded sample of a region's cells, times its edges.
 */
#include "discover/region_graph.h"

enum {
    MAX_CELLS = 96,     /* sampled from a region, which bounds the cost */
    GROUP = TXS_VECTOR, /* edges measured at once */
    SLOWEST = 4         /* slow features that make a part of their own */
};

#define FLAT_SHARE 0.75f      /* of a region's weight must have one colour, for it to be flat */
#define OVERLAP_FROM 0.4f     /* t, nearly halfway to the other region */
#define EMBEDDING_FLOOR 1e-3f /* added to an embedding distance that divides */

/* The border probability, after the first part, is in none. */
static const size_t part_ends[TXS_PARTS] = {TXS_AT_BORDER,   TXS_AT_SLOW + SLOWEST,
                                            TXS_AT_COLOUR,   TXS_AT_COLOUR + 1,
                                            TXS_AT_CONTRAST, TXS_DESCRIPTOR_SIZE};

void txs_sum_parts(const float *squares, float scale, float out[TXS_PARTS]) {
    for (size_t part = 0, k = 0; part < TXS_PARTS; part++) {
        for (out[part] = 0.0f; k < part_ends[part]; k++)
            out[part] += scale * squares[k];
        k += k == TXS_AT_BORDER;
    }
}

/* A sample of one region's cells: plain and blurred descriptors less the mean, and weights. */
typedef struct region_sample {
    size_t count;
    float offsets[2][MAX_CELLS][TXS_DESCRIPTOR_SIZE], weights[MAX_CELLS];
} region_sample;

/* Tries the one colour that a majority vote leaves (Boyer and Moore, 1991). */
static void find_flat_value(const txs_region_graph *graph, const uint32_t *cells, size_t count,
                            txs_node_features *node) {
    const float *colours = graph->descriptors->cells.features + TXS_AT_COLOUR,
                *weights = graph->regions->weights, *flat_value = colours;
    float lead = 0.0f, agreeing = 0.0f, total = 0.0f;
    for (size_t i = 0; i < count; i++) {
        const float *own = colours + cells[i] * TXS_DESCRIPTOR_SIZE;
        lead += txs_colour_distance(own, flat_value) < TXS_SAME_COLOUR ? weights[cells[i]]
                                                                       : -weights[cells[i]];
        flat_value = lead < 0.0f ? own : flat_value;
        lead = fabsf(lead);
        total += weights[cells[i]];
    }
    if (lead < (2.0f * FLAT_SHARE - 1.0f) * total)
        return;
    for (size_t i = 0; i < count; i++)
        if (txs_colour_distance(colours + cells[i] * TXS_DESCRIPTOR_SIZE, flat_value) <
            TXS_SAME_COLOUR) {
            agreeing += weights[cells[i]];
            node->flat_cells += weights[cells[i]] == 1.0f;
        }
    node->flat_value = agreeing >= FLAT_SHARE * total ? flat_value : NULL;
}

static void sample_region(const txs_region_graph *graph, size_t label, const uint32_t *cells,
                          region_sample *out) {
    txs_node_features *node = &graph->nodes[label];
    const float *mean = txs_mean_of(graph, label),
                *sources[2] = {graph->descriptors->cells.features, graph->descriptors->blurred};
    float squares[2][TXS_DESCRIPTOR_SIZE], total = 0.0f;
    uint32_t chosen[MAX_CELLS];
    out->count = txs_min(node->n_cells, MAX_CELLS);
    for (size_t i = 0; i < out->count; i++) {
        chosen[i] =
            cells[node->first_cell + (out->count < MAX_CELLS ? i : i * node->n_cells / MAX_CELLS)];
        total += out->weights[i] = graph->regions->weights[chosen[i]];
    }
    find_flat_value(graph, chosen, out->count, node);
    for (size_t kind = 0; kind < 2; kind++) {
        graph->dense->offsets(sources[kind], chosen, out->count, TXS_DESCRIPTOR_SIZE, mean,
                              out->offsets[kind][0]);
        graph->dense->squares(out->offsets[kind][0], out->weights, out->count, TXS_DESCRIPTOR_SIZE,
                              squares[kind]);
    }
    for (size_t i = 0; i < out->count; i++)
        out->weights[i] /= total;
    txs_sum_parts(squares[0], 1.0f / total, node->variances);
    txs_sum_parts(squares[1], 1.0f / total, node->smoothed_variances);
}

/* Measures up to GROUP ends of a region. An end is 2 * edge, plus 1 for the larger region. */
static void measure_ends(const txs_region_graph *graph, size_t label, const region_sample *sample,
                         const uint32_t *ends, size_t count) {
    float lines[TXS_DESCRIPTOR_SIZE][GROUP] = {{0}}, embedding_lines[TXS_AT_BORDER][GROUP] = {{0}};
    for (size_t i = 0; i < count; i++) {
        const txs_edge *edge = &graph->edges->list[ends[i] / 2];
        size_t other = ends[i] % 2 ? edge->small : edge->large;
        float scale = 1.0f / (graph->distances[label * graph->rows + other] + TXS_DISTANCE_FLOOR);
        float embedding_scale =
            1.0f / (graph->embedding_distances[label * graph->rows + other] + EMBEDDING_FLOOR);
        const float *directions = graph->regions->discriminant.directions;
        for (size_t k = 0; k < TXS_DESCRIPTOR_SIZE; k++)
            lines[k][i] = (directions[other * TXS_DESCRIPTOR_SIZE + k] -
                           directions[label * TXS_DESCRIPTOR_SIZE + k]) *
                          scale;
        for (size_t k = 0; k < TXS_AT_BORDER; k++)
            embedding_lines[k][i] =
                (txs_mean_of(graph, other)[k] - txs_mean_of(graph, label)[k]) * embedding_scale;
    }
    _Alignas(64) float along[MAX_CELLS][3][GROUP];
    float sums[3][GROUP], overlap[GROUP] = {0};
    for (size_t kind = 0; kind < 3; kind++) {
        txs_product_plan plan = txs_plan(
            sample->offsets[kind % 2][0], kind < 2 ? lines[0] : embedding_lines[0], sample->count,
            kind < 2 ? TXS_DESCRIPTOR_SIZE : TXS_AT_BORDER, GROUP, along[0][kind]);
        plan.out_step = 3 * GROUP;
        plan.left_row_step = TXS_DESCRIPTOR_SIZE;
        graph->dense->multiply(&plan);
    }
    graph->dense->squares(along[0][0], sample->weights, sample->count, 3 * GROUP, sums[0]);
    for (size_t cell = 0; cell < sample->count; cell++)
        TXS_EACH_OF (i, GROUP)
            overlap[i] += sample->weights[cell] * (along[cell][0][i] > OVERLAP_FROM ? 1.0f : 0.0f);
    for (size_t i = 0; i < count; i++)
        graph->edge_features[ends[i] / 2].ends[ends[i] % 2] =
            (txs_end_features){sums[0][i], sums[1][i], overlap[i], sums[2][i]};
}

typedef struct variance_job {
    const txs_region_graph *graph;
    const uint32_t *cells, *ends;
    txs_scratch samples;
} variance_job;

static void measure_region(void *argument, size_t index, size_t worker) {
    const variance_job *job = argument;
    const txs_node_features *node = &job->graph->nodes[index + 1];
    region_sample *sample = txs_scratch_of(job->samples, worker);
    sample_region(job->graph, index + 1, job->cells, sample);
    for (size_t done = 0; done < node->n_ends; done += GROUP)
        measure_ends(job->graph, index + 1, sample, job->ends + node->first_end + done,
                     txs_min(GROUP, node->n_ends - done));
}

bool txs_measure_variances(txs_call *call, const txs_region_graph *graph) {
    size_t count = txs_cell_count(&graph->descriptors->cells);
    uint32_t *cells = TXS_NEW(call, uint32_t, count),
             *ends = TXS_NEW(call, uint32_t, 2 * graph->edges->count);
    txs_scratch samples = txs_new_scratch(call, 1, sizeof(region_sample));
    if (!txs_ok(call))
        return false;
    /* A counting sort lists the cells, and the ends, region by region. */
    txs_node_features *nodes = graph->nodes;
    for (size_t i = 0; i < graph->edges->count; i++)
        nodes[graph->edges->list[i].small].n_ends++, nodes[graph->edges->list[i].large].n_ends++;
    for (size_t label = 0, cell_end = 0, ends_end = 0; label < graph->rows; label++) {
        nodes[label].first_cell = cell_end += nodes[label].n_cells;
        nodes[label].first_end = ends_end += nodes[label].n_ends;
    }
    for (size_t cell = 0; cell < count; cell++)
        cells[--nodes[graph->map->labels[cell]].first_cell] = (uint32_t)cell;
    for (uint32_t i = 0; i < graph->edges->count; i++) {
        ends[--nodes[graph->edges->list[i].small].first_end] = 2 * i;
        ends[--nodes[graph->edges->list[i].large].first_end] = 2 * i + 1;
    }
    variance_job job = {graph, cells, ends, samples};
    return txs_parallel(call, "classes", graph->rows - 1, measure_region, &job);
}
