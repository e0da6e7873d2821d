/* What the C tests share. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "texseg.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* The next of a fixed sequence of numbers from 0 to 1. */
double random_unit(uint64_t *state);

/* Fills packed 8-bit pixels with faint noise on the left and brighter, stronger noise on the right.
 */
void draw_two_textures(uint8_t *pixels, size_t height, size_t width, size_t bands);

void write_file(const char *path, const void *bytes, size_t size);

/* For texseg_outputs.probabilities, with the room as `user`. */
float *give_room(void *user, size_t n_classes);

/* Outputs into the `labels`, `confidence` and `probabilities` of a test's own struct. */
#define OUTPUTS_OF(result)                                                                         \
    ((texseg_outputs){sizeof(texseg_outputs), (result)->labels, (result)->confidence, give_room,   \
                      .user = (result)->probabilities})

/* Writes the four bytes of a model's checksum, unless it is NULL, and destroys it. */
void take_checksum(texseg_model *model, void *checksum);

/* A public call under test. It writes its whole result to `out`. */
typedef texseg_status (*scenario)(texseg_context *context, const void *input, void *out);

/* Checks that the `out_size` bytes of the result are the same at every thread count and CPU level.
 * Fails allocations, and cancels at progress calls: every time there must be the right status, a
 * message, no leak, and a context that still works. Later turns are thinned out. If the environment
 * sets TEXSEG_EXHAUSTIVE, and with glibc, it is also done at every distinct call stack. */
void check_robustness(scenario run, const void *input, size_t out_size);

#endif
