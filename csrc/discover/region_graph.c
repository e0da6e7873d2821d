/* The region adjacency graph. An edge joins each two regions that touch. A class may occur in many
 * places, so each region also gets far edges, to those most like it. With a region's mean m, and
 * the covariance S within regions, two are compared by
 *
 *     distance           = (m_a - m_b)' S^-1 (m_a - m_b)      squared Mahalanobis
 *     embedding distance = |m_a - m_b|², over the embedding
 *
 * One walk along the borders then sums the boundary contrast of each edge.
 *
 * Cost: linear in the cells, plus regions² for the distances.
 */
#include "discover/region_graph.h"

enum {
    FAR_EDGES = 2,            /* for each region; add_far_edges is written for two */
    ALL_PAIRS_BELOW = 12,     /* regions; so few can afford every edge */
    MAX_EDGES_PER_REGION = 24 /* on average; it bounds the memory */
};

#define WEAK_BORDER 0.3f /* a border probability below this shows a gap in the border */
/* Added to an embedding distance in ranking far edges, so that the other distance still counts. */
#define FAR_EDGE_FLOOR 0.02f

static const float *descriptor_of(const txs_region_graph *graph, size_t cell) {
    return graph->descriptors->cells.features + cell * TXS_DESCRIPTOR_SIZE;
}

static float distance_in_embedding(const float *a, const float *b) {
    float squares[TXS_AT_SLOW], sum = 0.0f;
    for (size_t k = 0; k < TXS_AT_SLOW; k++)
        squares[k] = (a[k] - b[k]) * (a[k] - b[k]);
    for (size_t k = 0; k < TXS_AT_BORDER; k++)
        sum += squares[k];
    return sum;
}

/* Returns the edge's features, or NULL if it may not be listed. */
static txs_edge_features *add_edge(txs_region_graph *graph, uint32_t a, uint32_t b) {
    const uint16_t *ids = graph->map->ids;
    if (!graph->numbers[a * graph->rows + b]) {
        if (graph->edges->count == graph->room || txs_ids_clash(ids, a, b))
            return NULL;
        bool in_order = graph->regions->sizes[a] <= graph->regions->sizes[b];
        graph->edges->list[graph->edges->count++] =
            (txs_edge){in_order ? a : b, in_order ? b : a, 0.0f};
        graph->numbers[a * graph->rows + b] = graph->numbers[b * graph->rows + a] =
            (uint16_t)graph->edges->count;
    }
    return &graph->edge_features[graph->numbers[a * graph->rows + b] - 1];
}

/* How far two descriptors lie apart along the line from region b to region a, which is 1 long. */
static float step_along(const txs_region_graph *graph, uint32_t a, uint32_t b, const float *in_a,
                        const float *in_b) {
    float line[TXS_DESCRIPTOR_SIZE], step[TXS_DESCRIPTOR_SIZE];
    for (size_t k = 0; k < TXS_DESCRIPTOR_SIZE; k++) {
        line[k] = graph->regions->discriminant.directions[a * TXS_DESCRIPTOR_SIZE + k] -
                  graph->regions->discriminant.directions[b * TXS_DESCRIPTOR_SIZE + k];
        step[k] = in_a[k] - in_b[k];
    }
    return graph->dense->dot(line, step, TXS_DESCRIPTOR_SIZE) /
           (graph->distances[a * graph->rows + b] + TXS_DISTANCE_FLOOR);
}

/* Measures the border between `cell` and the one `stride` on. The cells behind and beyond are
 * used too, if there is room for them and they belong to the same two regions. */
static void measure_border(txs_region_graph *graph, size_t cell, size_t stride, bool room_behind,
                           bool room_beyond) {
    const uint32_t *labels = graph->map->labels;
    uint32_t a = labels[cell], b = labels[cell + stride];
    if (!a || !b) {
        graph->nodes[a | b].image_edge++;
        return;
    }
    const float *near[2] = {descriptor_of(graph, cell), descriptor_of(graph, cell + stride)};
    const float *far[2] = {
        room_behind && labels[cell - stride] == a ? descriptor_of(graph, cell - stride) : near[0],
        room_beyond && labels[cell + 2 * stride] == b ? descriptor_of(graph, cell + 2 * stride)
                                                      : near[1]};
    float probability = 0.5f * (near[0][TXS_AT_BORDER] + near[1][TXS_AT_BORDER]);
    graph->nodes[a].perimeter++, graph->nodes[b].perimeter++;
    graph->nodes[a].border_probability += probability,
        graph->nodes[b].border_probability += probability;
    txs_edge_features *edge = add_edge(graph, a, b);
    if (!edge)
        return;
    edge->length++;
    edge->border_probability += probability;
    edge->weak_length += probability < WEAK_BORDER;
    for (size_t k = TXS_AT_COLOUR; k < TXS_AT_COLOUR + TXS_COLOURS; k++)
        edge->colour_contrast +=
            (near[0][k] - near[1][k]) * (txs_mean_of(graph, a)[k] - txs_mean_of(graph, b)[k]);
    float step = step_along(graph, a, b, far[0], far[1]);
    edge->contrasts[0] += step_along(graph, a, b, near[0], near[1]);
    edge->contrasts[1] += step;
    edge->contrast_squares += step * step;
    edge->embedding_contrasts[0] += sqrtf(distance_in_embedding(near[0], near[1]));
    edge->embedding_contrasts[1] += sqrtf(distance_in_embedding(far[0], far[1]));
}

static void walk_borders(txs_region_graph *graph) {
    size_t height = graph->map->height, width = graph->map->width;
    const uint32_t *labels = graph->map->labels;
    for (size_t y = 0, cell = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, cell++) {
            txs_node_features *node = &graph->nodes[labels[cell]];
            node->n_cells++;
            node->y += (float)y, node->x += (float)x;
            if (!x || !y || x + 1 == width || y + 1 == height)
                node->image_edge++;
            if (x + 1 < width && labels[cell] != labels[cell + 1])
                measure_border(graph, cell, 1, x > 0, x + 2 < width);
            if (y + 1 < height && labels[cell] != labels[cell + width])
                measure_border(graph, cell, width, y > 0, y + 2 < height);
        }
}

/* out[a][b] = (directions[a] - directions[b]) · (means[a] - means[b]), over the first `columns`. */
static bool measure_distances(txs_call *call, const txs_region_graph *graph,
                              const float *directions, size_t columns, float *out) {
    size_t rows = graph->rows, padded = txs_round_up(rows, TXS_VECTOR), mark = txs_mark(call);
    float *transposed = TXS_ZEROS(call, float, columns *padded);
    float *products = TXS_NEW(call, float, rows *padded), *own = TXS_NEW(call, float, rows);
    if (!txs_ok(call))
        return false;
    for (size_t a = 0; a < rows; a++)
        for (size_t k = 0; k < columns; k++)
            transposed[k * padded + a] = txs_mean_of(graph, a)[k];
    txs_product_plan plan = txs_plan(directions, transposed, rows, columns, padded, products);
    plan.left_row_step = TXS_DESCRIPTOR_SIZE;
    graph->dense->multiply(&plan);
    for (size_t a = 0; a < rows; a++)
        own[a] = products[a * padded + a];
    for (size_t a = 0; a < rows; a++)
        for (size_t b = 0; b < rows; b++)
            out[a * rows + b] = fabsf(own[a] + own[b] - 2.0f * products[a * padded + b]);
    txs_release(call, mark);
    return true;
}

static void add_far_edges(txs_region_graph *graph, uint32_t a) {
    const float *distances = graph->distances + a * graph->rows,
                *embedding_distances = graph->embedding_distances + a * graph->rows;
    const uint16_t *ids = graph->map->ids;
    txs_node_features *node = &graph->nodes[a];
    float nearest[FAR_EDGES] = {INFINITY, INFINITY};
    uint32_t targets[FAR_EDGES] = {0};
    node->nearest = node->nearest_in_embedding = INFINITY;
    for (uint32_t b = 1; b < graph->rows; b++) {
        if (b == a)
            continue;
        node->nearest = distances[b] < node->nearest ? distances[b] : node->nearest;
        node->nearest_in_embedding = embedding_distances[b] < node->nearest_in_embedding
                                         ? embedding_distances[b]
                                         : node->nearest_in_embedding;
        float distance = distances[b] * (embedding_distances[b] + FAR_EDGE_FLOOR);
        if (graph->rows <= ALL_PAIRS_BELOW)
            add_edge(graph, a, b);
        else if (distance < nearest[1] && !txs_ids_clash(ids, a, b)) {
            size_t rank = distance >= nearest[0];
            nearest[1] = nearest[0], targets[1] = targets[0];
            nearest[rank] = distance, targets[rank] = b;
        }
    }
    for (size_t rank = 0; rank < FAR_EDGES && targets[rank]; rank++)
        add_edge(graph, a, targets[rank]);
}

bool txs_score_edges(txs_call *call, const txs_network *network, const txs_descriptors *descriptors,
                     const txs_label_map *map, const txs_regions *regions, txs_edges *edges) {
    size_t rows = map->count + 1;
    txs_region_graph graph = {
        TXS_KERNELS(call, dense), descriptors, map, regions, rows, .edges = edges};
    graph.room = txs_min(rows * rows / 2, MAX_EDGES_PER_REGION * rows);
    *edges = (txs_edges){.list = TXS_NEW(call, txs_edge, graph.room)};
    graph.numbers = TXS_ZEROS(call, uint16_t, rows *rows);
    graph.distances = TXS_NEW(call, float, rows *rows);
    graph.embedding_distances = TXS_NEW(call, float, rows *rows);
    graph.nodes = TXS_ZEROS(call, txs_node_features, rows);
    graph.edge_features = TXS_ZEROS(call, txs_edge_features, graph.room);
    if (!measure_distances(call, &graph, regions->discriminant.directions, TXS_DESCRIPTOR_SIZE,
                           graph.distances) ||
        !measure_distances(call, &graph, regions->means, TXS_AT_BORDER, graph.embedding_distances))
        return false;
    for (uint32_t label = 1; label < rows; label++)
        add_far_edges(&graph, label);
    walk_borders(&graph);
    return !edges->count ||
           (txs_measure_variances(call, &graph) && txs_run_merge_network(call, network, &graph));
}
