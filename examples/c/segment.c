/* Segments a file of raw 8-bit grey pixels, and writes a file of raw 16-bit labels. */
#include <stdio.h>
#include <stdlib.h>

#include <texseg.h>

static void fail(const char *subject, const char *problem) {
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    if (argc != 5)
        fail("usage", "segment HEIGHT WIDTH PIXELS LABELS");
    size_t height = strtoul(argv[1], NULL, 10), width = strtoul(argv[2], NULL, 10);
    if (!height || !width || width > SIZE_MAX / height)
        fail("HEIGHT and WIDTH", "must be the image's sides");
    size_t area = height * width;

    uint8_t *pixels = malloc(area);
    uint16_t *labels = calloc(area, sizeof *labels);
    texseg_context *context = texseg_context_create(NULL);
    if (!pixels || !labels || !context)
        fail(argv[3], "out of memory");
    FILE *in = fopen(argv[3], "rb");
    if (!in || fread(pixels, 1, area, in) != area || fclose(in))
        fail(argv[3], "cannot read HEIGHT x WIDTH bytes");

    texseg_image image = texseg_packed_image(pixels, TEXSEG_UINT8, height, width, 1);
    texseg_context_set_threads(context, 2);
    if (texseg_segment(context, &image, NULL, NULL, labels, NULL, NULL) != TEXSEG_OK)
        fail(argv[3], texseg_context_message(context));

    FILE *out = fopen(argv[4], "wb");
    if (!out || fwrite(labels, sizeof *labels, area, out) != area || fclose(out))
        fail(argv[4], "cannot write");
    texseg_context_destroy(context);
    free(labels);
    free(pixels);
    return EXIT_SUCCESS;
}
