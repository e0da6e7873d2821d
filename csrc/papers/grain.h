/* How coarse an image's texture is. Both papers' methods choose their scale from it. */
#ifndef TXS_PAPERS_GRAIN_H
#define TXS_PAPERS_GRAIN_H

#include "image/source.h"

/* The width, in pixels, over which values are alike: 1 for white noise, and 0 for flat areas. It
 * levels off at about 8. */
double txs_grain(const txs_source *source);

#endif
