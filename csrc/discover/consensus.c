/* Consensus clustering. Greedy merging is chaotic where classes are doubtful: another start gives
 * other classes. So several mergings vote. The co-association of two cells is the share of voters
 * that put them in one class. Cells that every voter puts together form an atom. The largest atoms
 * are joined by average linkage while their co-association reaches the quorum, and then every cell
 * takes the group with which its own is highest.
 *
 * Reference: Fred and Jain, Combining multiple clusterings using evidence accumulation, 2005.
 * Cost: cells times voters, plus the cube of a bounded number of atoms.
 */
#include "discover/consensus.h"

#include <stdlib.h>

enum {
    MAX_LINKED = 128, /* atoms that are linked; the rest are slivers along borders */
    MIN_CELLS = 6     /* a smaller group joins its best partner, however few vote for that */
};

/* Under a half, so that a class stands only if it is found again and again. */
#define QUORUM 0.4f

typedef struct atom {
    uint32_t size, cell; /* any one of its cells */
} atom;

typedef struct election {
    const txs_label_map *voters;
    size_t n_voters, n_atoms, linked;
    uint32_t *atom_of;       /* each cell's, from 1; 0 for a cell without a label */
    atom *atoms;             /* the largest first */
    float sizes[MAX_LINKED]; /* of each group; 0 once it has joined another */
    uint32_t group_of[MAX_LINKED];
} election;

static size_t count_votes(const election *e, size_t a, size_t b) {
    size_t votes = 0;
    for (size_t v = 0; v < e->n_voters; v++)
        votes += e->voters[v].labels[a] == e->voters[v].labels[b];
    return votes;
}

static int largest_first(const void *left, const void *right) {
    const atom *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->cell > b->cell) - (a->cell < b->cell);
}

/* Cells are hashed by their labels, into a table that is at most half full. */
static bool find_atoms(txs_call *call, size_t cells, election *e) {
    size_t slots = 2 * cells + 1;
    uint32_t *table = TXS_ZEROS(call, uint32_t, slots);
    e->atom_of = TXS_ZEROS(call, uint32_t, cells);
    e->atoms = TXS_NEW(call, atom, cells);
    if (!txs_ok(call))
        return false;
    for (uint32_t cell = 0; cell < cells; cell++) {
        if (!e->voters[0].labels[cell])
            continue;
        uint32_t hash = 0;
        for (size_t v = 0; v < e->n_voters; v++)
            hash = (hash + e->voters[v].labels[cell]) * 0x9e3779b1u;
        size_t slot = (size_t)((uint64_t)hash * slots >> 32);
        while (table[slot] && count_votes(e, cell, e->atoms[table[slot] - 1].cell) < e->n_voters)
            slot = (slot + 1) % slots;
        if (!table[slot]) {
            e->atoms[e->n_atoms] = (atom){0, cell};
            table[slot] = (uint32_t)++e->n_atoms;
        }
        e->atoms[(e->atom_of[cell] = table[slot]) - 1].size++;
    }
    qsort(e->atoms, e->n_atoms, sizeof *e->atoms, largest_first);
    return true;
}

/* links[a][b] is the mean co-association of two groups. */
static void link_atoms(election *e, float (*links)[MAX_LINKED]) {
    for (uint32_t a = 0; a < e->linked; a++) {
        e->sizes[a] = (float)e->atoms[a].size;
        e->group_of[a] = a;
        for (size_t b = 0; b < a; b++)
            links[a][b] = links[b][a] =
                (float)count_votes(e, e->atoms[a].cell, e->atoms[b].cell) / (float)e->n_voters;
    }
    for (;;) {
        uint32_t from = 0, to = 0;
        float best = -1.0f;
        for (uint32_t a = 1; a < e->linked; a++)
            for (uint32_t b = 0; e->sizes[a] && b < a; b++)
                if (e->sizes[b] && links[a][b] > best &&
                    (links[a][b] >= QUORUM || fminf(e->sizes[a], e->sizes[b]) < MIN_CELLS))
                    best = links[a][b], from = a, to = b;
        if (!from)
            return;
        float share = e->sizes[from] / (e->sizes[to] += e->sizes[from]);
        e->sizes[from] = 0.0f;
        for (uint32_t k = 0; k < e->linked; k++) {
            if (k != from && k != to)
                links[k][to] = links[to][k] += share * (links[from][k] - links[to][k]);
            e->group_of[k] = e->group_of[k] == from ? to : e->group_of[k];
        }
    }
}

static uint32_t nearest_group(const election *e, size_t cell) {
    float votes[MAX_LINKED] = {0};
    uint32_t best = 0;
    for (size_t a = 0; a < e->linked; a++)
        votes[e->group_of[a]] += (float)(e->atoms[a].size * count_votes(e, cell, e->atoms[a].cell));
    for (uint32_t k = 1; k < e->linked; k++)
        best = votes[k] * e->sizes[best] > votes[best] * e->sizes[k] ? k : best;
    return best;
}

bool txs_find_consensus(txs_call *call, const txs_label_map *voters, size_t count,
                        txs_label_map *map, float *unanimous) {
    size_t mark = txs_mark(call), cells = map->height * map->width;
    election e = {voters, .n_voters = count};
    float (*links)[MAX_LINKED] = txs_allocate(call, MAX_LINKED, sizeof *links, false);
    uint32_t *labels = TXS_ZEROS(call, uint32_t, cells + 1); /* of each atom */
    if (!find_atoms(call, cells, &e))
        return false;
    e.linked = txs_min(e.n_atoms, MAX_LINKED);
    link_atoms(&e, links);
    for (size_t a = 0; a < e.n_atoms; a++)
        labels[e.atom_of[e.atoms[a].cell]] =
            1 + (a < e.linked ? e.group_of[a] : nearest_group(&e, e.atoms[a].cell));
    for (size_t cell = 0; cell < cells; cell++)
        map->labels[cell] = labels[e.atom_of[cell]];
    /* A group's first atom is its largest. */
    size_t agreed = 0, total = 0;
    for (size_t a = 0; a < e.n_atoms; a++) {
        agreed += a < e.linked && e.group_of[a] == a ? e.atoms[a].size : 0;
        total += e.atoms[a].size;
    }
    *unanimous = (float)agreed / (float)total;
    map->count = e.linked;
    txs_release(call, mark);
    return txs_renumber(call, map, NULL);
}
