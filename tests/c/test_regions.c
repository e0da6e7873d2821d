#include <math.h>

#include "support.h"

enum { DEPTH = 3, SIDE = 256, COUNT = DEPTH * SIDE * SIDE, KEPT = 50 };

typedef struct findings {
    size_t count;
    texseg_component regions[KEPT];
    double means[KEPT];
    uint32_t numbers[COUNT];
} findings;

/* The labels serve as the pixels too. */
static texseg_status measure_noise(texseg_context *context, const void *labels, void *out) {
    findings *found = out;
    texseg_image image = texseg_packed_image(labels, TEXSEG_UINT16, SIDE, SIDE, 1);
    texseg_region_table *table;
    texseg_status status = texseg_measure_regions(context, &image, DEPTH, 2 * SIDE * SIDE, labels,
                                                  NULL, found->numbers, &table);
    CHECK((status == TEXSEG_OK) == (table != NULL));
    if (table) {
        CHECK((found->count = table->count) >= KEPT);
        memcpy(found->regions, table->regions, sizeof found->regions);
        memcpy(found->means, table->means, sizeof found->means);
        for (size_t i = 0; i < table->count; i++)
            CHECK(table->means[i] == table->regions[i].label);
    }
    texseg_region_table_destroy(table);
    return status;
}

static void a_bar_and_a_dot(texseg_context *context) {
    const uint16_t labels[] = {0, 7, 7, 7, 0, 7, 7, 7, 2, 0, 0, 0};
    const float pixels[] = {NAN, 1, 2, 3, NAN, 4, 5, 6, 9, NAN, NAN, NAN};
    texseg_image image = texseg_packed_image(pixels, TEXSEG_FLOAT32, 3, 4, 1);
    texseg_region_table *table;
    CHECK(texseg_measure_regions(context, &image, 1, 0, labels, pixels, NULL, &table) == TEXSEG_OK);
    const texseg_component *bar = table->regions;
    CHECK(table->count == 2 && table->means[0] == 3.5 && table->means[1] == 9.0);
    CHECK(bar->label == 7 && bar->pixels == 6 && bar->confidence == 3.5);
    CHECK(bar->centroid[1] == 0.5 && bar->centroid[2] == 2.0);
    CHECK(bar->start[2] == 1 && bar->stop[1] == 2 && bar->stop[2] == 4);
    texseg_region_shape shape = texseg_shape_of_region(bar, 0, 2, 1);
    CHECK(shape.size == 12.0 && fabs(shape.elongation - sqrt(1.5)) < 1e-12);
    CHECK(texseg_shape_of_region(bar + 1, 0, 1, 1).elongation == 1.0);
    texseg_region_table_destroy(table);

    CHECK(texseg_measure_regions(context, &image, 0, 0, labels, NULL, NULL, &table) && !table);
    CHECK(texseg_measure_regions(context, NULL, 1, 0, labels, NULL, NULL, &table));
    CHECK(texseg_measure_regions(context, &image, 1, 0, NULL, NULL, NULL, &table));
    CHECK(texseg_measure_regions(NULL, &image, 1, 0, labels, NULL, NULL, &table));
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    a_bar_and_a_dot(context);
    texseg_context_destroy(context);

    static uint16_t labels[COUNT];
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT; i++)
        labels[i] = i % 8 ? labels[i - 1] : (uint16_t)(9 * random_unit(&state));
    check_robustness(measure_noise, labels, sizeof(findings));
    return 0;
}
