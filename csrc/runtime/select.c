/* Order statistics by Hoare's FIND (1961): linear time on average. Pivots are drawn from a fixed
 * pseudo-random sequence, so that no ordinary ordering of the input is a worst case. */
#include "runtime/select.h"

#include <stdint.h>

double txs_select(double *values, size_t count, size_t rank) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
    for (uint64_t state = 1; low < high;) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        double pivot = values[low + (ptrdiff_t)((state >> 24) % (uint64_t)(high - low + 1))];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                double held = values[i];
                values[i++] = values[j];
                values[j--] = held;
            }
        }
        if (j < wanted)
            low = i;
        if (wanted < i)
            high = j;
    }
    return values[rank];
}
