/* Judges whether two regions are one class. A fixed cost cannot: shading parts one texture further
 * than two textures may lie apart. So a small network weighs how far the means differ against how
 * much each region varies along that same direction, how much of the difference is made in one step
 * at the border, and how the pair compares with the others in the image. It is told neither the
 * image's size nor the count of regions.
 *
 * Reference: Nunez-Iglesias and others, Machine learning of hierarchical clustering, 2013.
 * Cost: about 8000 products a pair.
 */
#include "discover/region_graph.h"

#include "runtime/elementary.h"

#define OVERRULING 6.0f /* log odds */
#define CLEAR_COLOUR_DISTANCE 0.05f
#define NO_DETAIL 0.12f

enum { MIN_FLAT_CELLS = 6 };

/* Sizes of any order reach the network as logarithms, with a floor. */
static float scaled(float value, float floor) {
    return 0.5f * txs_fast_log(value + floor);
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

static float *write_node_inputs(const txs_region_graph *graph, size_t label,
                                const txs_edge_features *edge, const txs_end_features *end,
                                float *out) {
    const txs_node_features *nodes = &graph->nodes[label];
    float size = graph->regions->sizes[label];
    *out++ = scaled(size, 1.0f);
    *out++ = graph->regions->totals[label] / size;
    *out++ = scaled(nodes->perimeter / sqrtf(size + 1.0f), 0.5f);
    *out++ = nodes->image_edge / (nodes->image_edge + nodes->perimeter + 1.0f);
    *out++ = edge->length / (nodes->perimeter + 0.5f);
    *out++ = nodes->border_probability / (nodes->perimeter + 0.5f);
    *out++ = txs_mean_of(graph, label)[TXS_AT_BORDER];
    *out++ = 0.25f * txs_mean_of(graph, label)[TXS_AT_COLOUR + 3];
    *out++ = 0.25f * txs_mean_of(graph, label)[TXS_AT_COLOUR + 5];
    for (size_t part = 0; part < TXS_PARTS; part++)
        *out++ = scaled(nodes->variances[part], 0.003f);
    *out++ = scaled(nodes->smoothed_variances[1], 0.003f);
    *out++ = scaled(nodes->smoothed_variances[2], 0.003f);
    *out++ = scaled(nodes->smoothed_variances[3], 0.003f);
    *out++ = scaled(nodes->nearest, 1.0f);
    *out++ = scaled(nodes->nearest_in_embedding, 0.01f);
    *out++ = scaled(end->variance, 0.002f);
    *out++ = scaled(end->smoothed_variance, 0.002f);
    *out++ = scaled(end->embedding_variance, 0.002f);
    *out++ = sqrtf(end->overlap);
    return out;
}

static float bounded(float share) {
    return share / (1.0f + 0.5f * fabsf(share));
}

static void write_edge_inputs(const txs_region_graph *graph, const image_summary *whole,
                              size_t index, float *out) {
    const txs_edge *edge = &graph->edges->list[index];
    const txs_edge_features *nodes = &graph->edge_features[index];
    const txs_node_features *a = &graph->nodes[edge->small], *b = &graph->nodes[edge->large];
    out = write_node_inputs(graph, edge->small, nodes, &nodes->ends[0], out);
    out = write_node_inputs(graph, edge->large, nodes, &nodes->ends[1], out);

    float squares[TXS_DESCRIPTOR_SIZE], distances[TXS_PARTS],
        small = graph->regions->sizes[edge->small];
    for (size_t k = 0; k < TXS_DESCRIPTOR_SIZE; k++) {
        float distance = txs_mean_of(graph, edge->small)[k] - txs_mean_of(graph, edge->large)[k];
        squares[k] = distance * distance;
    }
    txs_sum_parts(squares, 1.0f, distances);
    for (size_t part = 0; part < TXS_PARTS; part++)
        *out++ = scaled(distances[part], 0.003f);
    *out++ = sqrtf(distances[0]);
    *out++ = scaled(graph->distances[edge->small * graph->rows + edge->large], 1.0f);
    float dy = a->y / (float)a->n_cells - b->y / (float)b->n_cells;
    float dx = a->x / (float)a->n_cells - b->x / (float)b->n_cells;
    *out++ =
        scaled((dy * dy + dx * dx) / (small + graph->regions->sizes[edge->large] + 1.0f), 0.05f);
    *out++ = sqrtf(small / whole->size);
    *out++ = sqrtf(graph->regions->sizes[edge->large] / whole->size);
    *out++ = scaled(whole->distance, 1.0f);
    *out++ = scaled(whole->embedding_distance, 0.01f);

    float each = nodes->length ? 1.0f / nodes->length : 0.0f, step = each * nodes->contrasts[1];
    *out++ = nodes->length > 0.0f;
    *out++ = scaled(nodes->length, 1.0f);
    *out++ = each * nodes->border_probability;
    *out++ = sqrtf(each * nodes->border_probability);
    *out++ = each * nodes->weak_share;
    *out++ = bounded(each * nodes->colour_contrast / (distances[3] + distances[4] + 0.01f));
    for (size_t depth = 0; depth < TXS_DEPTHS; depth++) {
        *out++ = bounded(each * nodes->contrasts[depth]);
        *out++ = each * nodes->embedding_contrasts[depth];
    }
    *out++ = bounded(sqrtf(fabsf(each * nodes->contrast_squares - step * step)));
}

/* Two sizeable regions whose tones do not overlap at all, like a lake and a desert. The network saw
 * such pairs as parts of one object too, and so doubts what a user would not. */
static bool colours_are_disjoint(const txs_region_graph *graph, const image_summary *whole,
                                 const txs_edge *edge) {
    float distance = txs_colour_distance(txs_mean_of(graph, edge->small) + TXS_AT_COLOUR,
                                         txs_mean_of(graph, edge->large) + TXS_AT_COLOUR);
    float variance = 0.0f;
    for (size_t part = TXS_LUMINANCE_PART; part <= TXS_CHROMA_PART; part++)
        variance +=
            graph->nodes[edge->small].variances[part] + graph->nodes[edge->large].variances[part];
    float size = graph->regions->sizes[edge->small];
    bool solid = graph->regions->totals[edge->small] > 0.5f * size;
    return solid && size > fmaxf(20.0f, 0.025f * whole->size) &&
           distance > 16.0f * variance + CLEAR_COLOUR_DISTANCE;
}

/* A hard edge swamps the statistics of the flat regions beside it, so their levels decide: two that
 * differ stay apart, and a sliver joins the flat ground whose level it has. */
static float logit_by_flat_value(const txs_region_graph *graph, const txs_edge *edge) {
    const txs_node_features *small = &graph->nodes[edge->small],
                            *large = &graph->nodes[edge->large];
    if (!small->flat_value || !large->flat_value || large->flat_cells < MIN_FLAT_CELLS)
        return 0.0f;
    float distance = txs_colour_distance(small->flat_value, large->flat_value);
    if (small->flat_cells >= MIN_FLAT_CELLS)
        return distance > CLEAR_COLOUR_DISTANCE ? -2.0f * OVERRULING : 0.0f;
    bool flat = txs_mean_of(graph, edge->large)[TXS_AT_COLOUR + 3] < NO_DETAIL;
    return flat && distance < TXS_SAME_COLOUR ? OVERRULING : 0.0f;
}

bool txs_run_merge_network(txs_call *call, const txs_network *network,
                           const txs_region_graph *graph) {
    txs_edges *edges = graph->edges;
    txs_forward_pass pass = txs_plan_pass(graph->dense, network, 1, edges->count, edges->count);
    edges->inputs = TXS_NEW(call, float, edges->count *TXS_MERGE_INPUTS);
    char *memory = TXS_NEW(call, char, pass.bytes);
    if (!txs_ok(call))
        return false;
    image_summary whole = summarise_image(graph);
    for (size_t i = 0; i < edges->count; i++)
        write_edge_inputs(graph, &whole, i, edges->inputs + i * TXS_MERGE_INPUTS);
    txs_start_pass(&pass, memory);
    txs_add_nodes(&pass, (txs_run){0, 0, (uint32_t)edges->count}, edges->inputs, TXS_MERGE_INPUTS,
                  1);
    const float *logit = txs_finish_pass(&pass);
    for (txs_edge *edge = edges->list; edge < edges->list + edges->count;
         edge++, logit += network->outputs)
        edge->logit = *logit + logit_by_flat_value(graph, edge) -
                      (colours_are_disjoint(graph, &whole, edge) ? OVERRULING : 0.0f);
    return true;
}
