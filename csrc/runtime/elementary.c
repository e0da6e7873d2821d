/* Range reduction, then a power series. These build filters and tables, so speed matters little. */
#include "runtime/elementary.h"

#include <math.h>

#define LN2 0.69314718055994530942

double txs_exp(double x) {
    x = fmax(-1100.0, fmin(x, 1100.0));
    double twos = floor(x / LN2 + 0.5), r = x - twos * LN2, sum = 1.0;
    for (int k = 14; k > 0; k--)
        sum = 1.0 + sum * (r / k);
    return ldexp(sum, (int)twos);
}

double txs_log(double x) {
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < 0.7071067811865476) {
        mantissa *= 2.0;
        exponent--;
    }
    double s = (mantissa - 1.0) / (mantissa + 1.0), sum = 0.0;
    for (int k = 21; k > 0; k -= 2)
        sum = 1.0 / k + sum * (s * s);
    return exponent * LN2 + 2.0 * s * sum;
}

double txs_sin(double x) {
    double half_turns = floor(x / TXS_PI + 0.5), r = x - half_turns * TXS_PI, sum = 1.0;
    for (int k = 22; k > 0; k -= 2)
        sum = 1.0 - sum * (r * r / (k * (k + 1)));
    return floor(half_turns / 2.0) * 2.0 == half_turns ? r * sum : -r * sum;
}

double txs_cos(double x) {
    return txs_sin(x + TXS_PI / 2.0);
}
