#include <math.h>
#include <stdlib.h>

#include "linalg/lda.h"
#include "nn/network.h"
#include "support.h"

enum { SIZE = 24, ROWS = 203 };

static float rows[ROWS][SIZE], covariance[SIZE][SIZE];

static void fill(float *values, size_t count, uint64_t *state) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2.0 * random_unit(state) - 1.0);
}

static void covariances_match_the_definition(txs_dense dense) {
    static float batch[TXS_SCATTER_BATCH][SIZE], means[2][SIZE], weights[ROWS], totals[2];
    static uint32_t groups[ROWS];
    uint64_t state = 1;
    fill(rows[0], ROWS * SIZE, &state);
    for (size_t i = 0; i < ROWS; i++) {
        groups[i] = 1;
        weights[i] = 1.0f;
        rows[i][0] *= 9.0f;
        rows[i][1] *= 4.0f;
    }
    txs_rows list = {ROWS, SIZE, rows[0], groups, weights};
    txs_group_means(dense, &list, 2, totals, means[0]);
    txs_within_covariance(dense, &list, means[0], 1, 1, batch[0], covariance[0]);
    for (size_t a = 0; a < SIZE; a++)
        for (size_t b = 0; b < SIZE; b++) {
            double sum_a = 0.0, sum_b = 0.0, products = 0.0;
            for (size_t i = 0; i < ROWS; i++)
                sum_a += rows[i][a], sum_b += rows[i][b], products += rows[i][a] * rows[i][b];
            CHECK(fabs(covariance[a][b] - (products - sum_a * sum_b / ROWS) / ROWS) < 1e-4);
        }
}

static void factors_solve_and_whiten(txs_dense dense) {
    static float factor[SIZE][SIZE], inverse[SIZE][SIZE], transposed[SIZE][SIZE],
        product[2][SIZE][SIZE];
    float solution[SIZE];
    memcpy(factor, covariance, sizeof factor);
    memcpy(solution, rows[0], sizeof solution);
    txs_cholesky(dense, factor[0], SIZE);
    txs_solve(dense, factor[0], SIZE, solution);
    txs_invert_factor(dense, factor[0], SIZE, inverse[0]);
    txs_transpose(inverse[0], SIZE, SIZE, transposed[0]);
    txs_multiply(dense, transposed[0], covariance[0], SIZE, SIZE, SIZE, product[0][0]);
    txs_multiply(dense, product[0][0], inverse[0], SIZE, SIZE, SIZE, product[1][0]);
    for (size_t a = 0; a < SIZE; a++) {
        CHECK(fabsf(dense->dot(covariance[a], solution, SIZE) - rows[0][a]) < 1e-4f);
        for (size_t b = 0; b < SIZE; b++)
            CHECK(fabsf(product[1][a][b] - (float)(a == b)) < 1e-4f);
    }
}

static void leading_eigenvectors_are_found(txs_dense dense) {
    float work[2][SIZE], vectors[2][SIZE], values[2];
    txs_leading_eigenvectors(dense, covariance[0], SIZE, 2, work[0], vectors[0], values);
    for (size_t k = 0; k < 2; k++) {
        CHECK(fabsf(vectors[k][k]) > 0.98f);
        for (size_t a = 0; a < SIZE; a++)
            CHECK(fabsf(dense->dot(covariance[a], vectors[k], SIZE) - values[k] * vectors[k][a]) <
                  1e-3f);
    }
}

/* One block of reach 1, on two nodes side by side, against sums written out. */
static void a_network_reads_only_its_nodes(txs_dense dense) {
    enum { N = TXS_VECTOR };
    struct {
        float first[N + 1][N], taps[9][N], mix[N + 1][N], last[N + 1][N];
    } w;
    float inputs[2][N], state[2][N], next[N];
    uint64_t random = 2;
    fill((float *)&w, sizeof w / sizeof(float), &random);
    fill(inputs[0], 2 * N, &random);
    txs_network network = {N, N, N, 1, {1}, (float *)&w};
    CHECK(txs_weight_count(&network) == sizeof w / sizeof(float));
    txs_forward_pass pass = txs_plan_pass(dense, &network, 2, 3, 6);
    txs_start_pass(&pass, malloc(pass.bytes));
    for (uint32_t y = 0; y < 2; y++) /* An earlier use must leave no trace. */
        txs_add_nodes(&pass, (txs_run){y, 0, 3}, inputs[0], 0, 1);
    txs_finish_pass(&pass);
    txs_blur_outputs(&pass, 1);
    pass.n_runs = 0;
    txs_add_nodes(&pass, (txs_run){1, 1, 2}, inputs[0], N, 1);
    const float *outputs = txs_finish_pass(&pass);
    for (size_t j = 0; j < 2 * N; j++) {
        float sum = w.first[N][j % N];
        for (size_t k = 0; k < N; k++)
            sum += inputs[j / N][k] * w.first[k][j % N];
        state[j / N][j % N] = fmaxf(sum, 0.0f);
    }
    for (size_t j = 0; j < N; j++) {
        float sum = w.mix[N][j];
        for (size_t k = 0; k < N; k++)
            sum += (w.taps[4][k] * state[0][k] + w.taps[5][k] * state[1][k]) * w.mix[k][j];
        next[j] = state[0][j] + fmaxf(sum, 0.0f);
    }
    for (size_t j = 0; j < N; j++) {
        float sum = w.last[N][j];
        for (size_t k = 0; k < N; k++)
            sum += next[k] * w.last[k][j];
        CHECK(fabsf(sum - outputs[j]) < 1e-4f);
    }
    free(pass.grid);
}

int main(void) {
    texseg_context *context = texseg_context_create(NULL);
    for (int cap = TEXSEG_CPU_BASELINE; cap <= TEXSEG_CPU_AVX512; cap++) {
        txs_call call;
        texseg_context_cap_cpu(context, (texseg_cpu_level)cap);
        CHECK(txs_begin(&call, context));
        txs_dense dense = TXS_KERNELS(&call, dense);
        covariances_match_the_definition(dense);
        factors_solve_and_whiten(dense);
        leading_eigenvectors_are_found(dense);
        a_network_reads_only_its_nodes(dense);
        CHECK(txs_end(&call) == TEXSEG_OK);
    }
    texseg_context_destroy(context);
    return 0;
}
