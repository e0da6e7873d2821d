#include <math.h>

#include "runtime/call.h"
#include "runtime/elementary.h"
#include "runtime/select.h"
#include "support.h"

enum { TASKS = 37 };

static void count_visit(void *visits, size_t index, size_t worker) {
    CHECK(worker < 4);
    ((int *)visits)[index]++;
}

static void every_task_runs_once(texseg_context *context) {
    int visits[TASKS] = {0};
    txs_call call;
    texseg_context_set_threads(context, 4);
    CHECK(txs_begin(&call, context));
    for (int loop = 0; loop < 500; loop++) {
        size_t mark = txs_mark(&call);
        CHECK(txs_parallel(&call, "test", TASKS, count_visit, visits));
        txs_release(&call, mark); /* must spare the pool */
    }
    CHECK(txs_end(&call) == TEXSEG_OK);
    for (size_t i = 0; i < TASKS; i++)
        CHECK(visits[i] == 500);
}

static void fill_scratch(void *scratch, size_t index, size_t worker) {
    *(size_t *)txs_scratch_of(*(txs_scratch *)scratch, worker) = index;
}

static void the_number_of_workers_never_changes(texseg_context *context) {
    txs_call call;
    texseg_context_set_threads(context, 16);
    CHECK(txs_begin(&call, context));
    txs_limit_workers(&call, 100000);
    size_t workers = txs_workers(&call);
    CHECK(workers > 1 && workers < 16);
    txs_scratch scratch = txs_new_scratch(&call, 1, sizeof(size_t));
    for (size_t samples = 1; samples < SIZE_MAX / 64; samples *= 64) {
        txs_limit_workers(&call, samples);
        CHECK(txs_workers(&call) == workers);
        CHECK(txs_parallel(&call, "test", 1000, fill_scratch, &scratch));
    }
    CHECK(txs_end(&call) == TEXSEG_OK);
}

static void a_failure_sticks(texseg_context *context) {
    txs_call call;
    CHECK(txs_begin(&call, context));
    CHECK((uintptr_t)TXS_NEW(&call, char, 3) % 64 == 0);
    CHECK(!TXS_NEW(&call, double, SIZE_MAX / 4));
    CHECK(!TXS_NEW(&call, char, 1));
    CHECK(!txs_parallel(&call, "test", 1, count_visit, NULL));
    CHECK(txs_end(&call) == TEXSEG_OUT_OF_MEMORY);
}

static size_t allocated, released;

static void *count_allocation(void *user, size_t bytes) {
    (void)user;
    allocated++;
    return malloc(bytes);
}

static void count_release(void *user, void *memory) {
    (void)user;
    released++;
    free(memory);
}

static void use_megabytes(texseg_context *context, size_t megabytes) {
    txs_call call;
    CHECK(txs_begin(&call, context));
    char *memory = TXS_ZEROS(&call, char, megabytes << 20);
    CHECK(memory && !memory[0]);
    memory[0] = 1;
    CHECK(txs_end(&call) == TEXSEG_OK);
}

static void kept_memory_is_used_again_and_stays_within_the_peak(void) {
    texseg_context *context =
        texseg_context_create(&(texseg_allocator){count_allocation, count_release, NULL});
    texseg_context_keep_memory(context, 1);
    use_megabytes(context, 9);
    use_megabytes(context, 8);
    CHECK(allocated == 2 && released == 0);
    use_megabytes(context, 5);
    CHECK(allocated == 3 && released == 1);
    texseg_context_destroy(context);
    CHECK(released == 3);
}

static void older_settings_keep_newer_defaults(texseg_context *context) {
    size_t older[2] = {sizeof older, 5}, newer[4] = {sizeof newer}, ours[3] = {sizeof ours, 1, 2};
    txs_call call;
    CHECK(txs_begin(&call, context) && txs_read_settings(&call, older, ours, sizeof ours));
    CHECK(ours[1] == 5 && ours[2] == 2);
    CHECK(!txs_read_settings(&call, newer, ours, sizeof ours));
    CHECK(txs_end(&call) == TEXSEG_INVALID_ARGUMENT);
}

static void elementary_functions_match_libm(void) {
    for (double x = -40.0; x < 40.0; x += 0.0137) {
        CHECK(fabs(txs_exp(x) / exp(x) - 1.0) < 1e-13);
        CHECK(fabs(txs_log(exp(x)) - x) < 1e-13);
        CHECK(fabs(txs_sin(x) - sin(x)) < 1e-13 && fabs(txs_cos(x) - cos(x)) < 1e-13);
        CHECK(fabs(txs_fast_exp((float)x) / exp(x) - 1.0) < 2e-5);
        CHECK(fabs(txs_fast_log((float)exp(x)) - x) < 2e-5);
    }
}

static void selection_finds_each_rank(void) {
    double values[101];
    for (size_t rank = 0; rank < 101; rank++) {
        for (size_t i = 0; i < 101; i++)
            values[i] = (double)(i * 37 % 101 / 3);
        CHECK(txs_select(values, 101, rank) == (double)(rank / 3));
    }
}

int main(void) {
    kept_memory_is_used_again_and_stays_within_the_peak();
    texseg_context *context = texseg_context_create(NULL);
    every_task_runs_once(context);
    the_number_of_workers_never_changes(context);
    a_failure_sticks(context);
    older_settings_keep_newer_defaults(context);
    elementary_functions_match_libm();
    selection_finds_each_rank();
    texseg_context_destroy(context);
    return 0;
}
