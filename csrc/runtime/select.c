/* Order statistics by Hoare's FIND (1961): linear time on average. Pivots are drawn from a fixed
 * pseudo-random sequence, so that no ordinary ordering of the input is a worst case. */
#include "runtime/select.h"

#include <stdbool.h>
#include <stdint.h>

/* Moves the values below the pivot, or up to it, to the front. Returns how many. It has no branch
 * to mispredict. */
static inline size_t split(double *values, size_t count, double pivot, bool up_to) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += up_to ? !(value > pivot) : value < pivot;
    }
    return front;
}

double txs_select(double *values, size_t count, size_t rank) {
    for (uint64_t state = 1; count > 1;) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        double pivot = values[(state >> 24) % count];
        size_t front = split(values, count, pivot, false);
        if (rank < front) {
            count = front;
            continue;
        }
        /* A pivot that is the least value would make no headway. */
        if (!front && rank < (front = split(values, count, pivot, true)))
            return pivot;
        values += front, count -= front, rank -= front;
    }
    return values[0];
}
