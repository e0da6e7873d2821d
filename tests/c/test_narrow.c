/* The methods that transpose a tall, narrow image fail as cleanly as on any other. */
#include "support.h"

enum { HEIGHT = 1025, WIDTH = 2 };

static uint16_t seeds[HEIGHT][WIDTH];

static texseg_status by_quadtree(texseg_context *context, const void *image, void *labels) {
    return texseg_quadtree_segment(context, image, NULL, labels, NULL);
}

static texseg_status by_histograms(texseg_context *context, const void *image, void *labels) {
    return texseg_histogram_segment(context, image, seeds[0], NULL, labels, NULL);
}

int main(void) {
    static uint8_t pixels[HEIGHT * WIDTH];
    draw_two_textures(pixels, 1, HEIGHT * WIDTH, 1);
    seeds[200][0] = 1, seeds[800][1] = 2;
    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, HEIGHT, WIDTH, 1);
    check_robustness(by_quadtree, &image, sizeof seeds);
    check_robustness(by_histograms, &image, sizeof seeds);
    return 0;
}
