/* exp, log, sin and cos from + - * / alone. libm's differ between CPUs, and labels must not.
 * sqrt, floor, fabs, frexp and ldexp are exact everywhere, so those come from libm. */
#ifndef TXS_RUNTIME_ELEMENTARY_H
#define TXS_RUNTIME_ELEMENTARY_H

#include <stdint.h>
#include <string.h>

#define TXS_PI 3.14159265358979323846

/* Good to about 1e-15. txs_log needs a positive, finite argument. */
double txs_exp(double x);
double txs_log(double x);
double txs_sin(double x);
double txs_cos(double x);

/* The next of a fixed sequence of numbers from 0 up to 1. */
static inline float txs_random_unit(uint32_t *state) {
    *state = *state * 1664525u + 1013904223u;
    return (float)(*state >> 8) * 0x1p-24f;
}

/* Of mean 0 and variance 1. The sum of three uniform numbers is near enough to Gaussian. */
static inline float txs_random_normal(uint32_t *state) {
    float sum = -3.0f;
    for (int k = 0; k < 3; k++)
        sum += 2.0f * txs_random_unit(state);
    return sum;
}

/* Holds x within ±limit. */
static inline float txs_clamp(float x, float limit) {
    x = x > -limit ? x : -limit; /* NaN goes here too */
    return x < limit ? x : limit;
}

/* The two below have no branches, so loops over them vectorise. Both are good to about 1e-5. */

/* For positive normal x. */
static inline float txs_fast_log(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    int32_t exponent = ((bits + 0x004afb0d) >> 23) - 127; /* leaves a mantissa in 0.71 to 1.41 */
    bits -= exponent * (1 << 23);
    memcpy(&x, &bits, sizeof x);
    float s = (x - 1.0f) / (x + 1.0f), s2 = s * s;
    return (float)exponent * 0.69314718f + s * (2.0f + s2 * (0.66655f + s2 * 0.412f));
}

/* Clamps x to ±80. */
static inline float txs_fast_exp(float x) {
    x = txs_clamp(x, 80.0f);
    int32_t biased = (int32_t)(x * 1.44269504f + 127.5f), bits = biased << 23;
    float r = x - (float)(biased - 127) * 0.69314718f, power;
    memcpy(&power, &bits, sizeof power);
    return power * (1.0f + r * (1.0f + r * (0.49999f +
                                            r * (0.16666667f + r * (0.041917f + r * 0.0083333f)))));
}

/* A random index in one of so many `parts` of 0..size. Even steps could follow a stripe. */
static inline size_t txs_pick_in_part(size_t part, size_t parts, size_t size, uint32_t *random) {
    size_t begin = (size_t)((uint64_t)part * size / parts);
    size_t end = (size_t)((uint64_t)(part + 1) * size / parts);
    return begin + (size_t)((double)txs_random_unit(random) * (double)(end - begin));
}

/* The probability of a logit. */
static inline float txs_sigmoid(float logit) {
    return 1.0f / (1.0f + txs_fast_exp(-logit));
}

#endif
