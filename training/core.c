/* Contexts for core.py. The static library hides its own names, even the public ones. */
#include "texseg.h"

texseg_context *open_context(int cpu) {
    texseg_context *context = texseg_context_create(NULL);
    texseg_context_cap_cpu(context, (texseg_cpu_level)cpu);
    return context;
}

const char *context_message(const texseg_context *context) {
    return texseg_context_message(context);
}

void close_context(texseg_context *context) {
    texseg_context_destroy(context);
}
