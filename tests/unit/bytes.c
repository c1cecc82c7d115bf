/* The bytes layer and the small models, against libc or a naive version. */
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/bytes/clock.h"
#include "common/bytes/escape.h"
#include "common/bytes/pipeline.h"
#include "common/bytes/sample_sort.h"
#include "common/bytes/span_sorter.h"
#include "common/bytes/wire.h"
#include "common/model/event/op_name.h"
#include "common/model/ops/histogram.h"

TEST(integers_print_as_printf_does)
{
    struct buffer out = {0};
    uint64_t seed = 1;
    char wanted[64];
    for (int i = 0; i < 100000; i++) {
        int64_t value = (int64_t)random_number(&seed);
        value = i % 2 ? value : ~value;
        snprintf(wanted, sizeof wanted, "%" PRId64, value);
        out.size = 0;
        buffer_integer(&out, value);
        assert_string_equal(buffer_string(&out), wanted);
    }
    out.size = 0;
    buffer_integer(&out, (int128)1 << 100);
    assert_string_equal(buffer_string(&out), "1267650600228229401496703205376");
    buffer_free(&out);
}

TEST(reals_round_as_printf_does)
{
    struct buffer out = {0};
    uint64_t seed = 7;
    char wanted[64];
    for (int i = 0; i < 300000; i++) {
        /* Many are ties, or next to one. */
        double value = (double)(random_number(&seed) >> 4) / (i % 3 ? 2000 : 16) * (i % 2 ? 1 : -1);
        unsigned decimals = (unsigned)random_below(&seed, 7);
        snprintf(wanted, sizeof wanted, "%.*f", (int)decimals, value);
        out.size = 0;
        buffer_rounded(&out, value, decimals);
        assert_string_equal(buffer_string(&out), wanted);
    }
    buffer_free(&out);
}

TEST(times_read_back_exactly)
{
    struct buffer out = {0};
    uint64_t seed = 2;
    int128 back;
    for (int i = 0; i < 100000; i++) {
        int128 ps = (int128)random_number(&seed) * (i % 3 ? 1 : -1000003);
        out.size = 0;
        buffer_thousandths(&out, ps);
        assert_true(str_to_fixed(buffer_view(&out), 3, &back) && back == ps);
        assert_false(str_contains(buffer_view(&out), ".") && str_ends(buffer_view(&out), "0"));
    }
    assert_true(str_to_fixed(STR("1.50000"), 3, &back) && back == 1500);
    assert_false(str_to_fixed(STR("1.0001"), 3, &back));
    assert_false(str_to_fixed(STR("-."), 3, &back));
    assert_false(str_to_fixed(STR("99999999999999999999999999999999999999999"), 0, &back));
    buffer_free(&out);
}

TEST(both_varint_decoders_agree_on_any_bytes)
{
    uint64_t seed = 3;
    for (int i = 0; i < 200000; i++) {
        uint8_t bytes[16];
        for (size_t j = 0; j < sizeof bytes; j++)
            bytes[j] = (uint8_t)(random_word(&seed) | (j < (size_t)i % 12 ? 128 : 0));
        struct wire wire = {bytes, bytes + sizeof bytes};
        uint64_t checked = 0, fast = 0;
        const uint8_t *end = wire_varint_padded(bytes, &fast, wire.end);
        bool is_sound = wire_varint(&wire, &checked);
        assert_ptr_equal(end, is_sound ? wire.at : wire.end);
        assert_true(!is_sound || fast == checked);
    }
}

TEST(escapes_are_inert_and_read_back)
{
    static const char alphabet[] = "\\x41tnr\t\n\r\033\177\"<&\xc3\xa9\xc2\x9b\xff\xe2\x80\xa8 a";
    struct buffer text = {0}, escaped = {0}, back = {0};
    uint64_t seed = 4;
    for (int i = 0; i < 50000; i++) {
        text.size = 0;
        for (uint64_t size = random_below(&seed, 40); size--;)
            buffer_char(&text, (char)(i % 2 && random_below(&seed, 9)
                                          ? 'a'
                                          : alphabet[random_below(&seed, sizeof alphabet)]));
        for (enum escape_style style = ESCAPE_TSV; style <= ESCAPE_TERMINAL; style++) {
            escaped.size = back.size = 0;
            escape(&escaped, buffer_view(&text), style);
            const char *result = buffer_string(&escaped);
            assert_int_equal(strlen(result), escaped.size);
            assert_null(
                strpbrk(result, style == ESCAPE_CSV ? "\033\177\xff" : "\033\177\xff\t\n\r"));
            assert_null(strstr(result, "\xc2\x9b"));
            assert_true(style != ESCAPE_XML || !strpbrk(result, "<\""));
            unescape(&back, buffer_view(&escaped), style);
            assert_true(style > ESCAPE_CSV || str_equal(buffer_view(&back), buffer_view(&text)));
        }
    }
    buffer_free(&text);
    buffer_free(&escaped);
    buffer_free(&back);
}

struct drained {
    struct span last;
    uint64_t count, item_sum;
};

static int check_order(void *context, const struct span *spans, size_t count)
{
    struct drained *drained = context;
    for (size_t i = 0; i < count; i++) {
        if (drained->count && !span_precedes(&drained->last, &spans[i]))
            return fail("out of order");
        drained->count++;
        drained->last = spans[i];
        drained->item_sum += spans[i].item;
    }
    return 0;
}

TEST(spans_sort_in_memory_and_on_disk)
{
    static const uint32_t counts[] = {0, 1, 1000, SPAN_SORTER_MEMORY_SPANS,
                                      3 * SPAN_SORTER_MEMORY_SPANS + 7};
    struct span_sorter sorter = {.threads = 2};
    uint64_t seed = 5;
    for (size_t i = 0; i < 3 * COUNT_OF(counts); i++) {
        struct drained drained = {0};
        uint64_t count = counts[i / 3];
        for (uint32_t n = 0; n < count; n++) {
            int64_t start = i % 3 == 0   ? n
                            : i % 3 == 1 ? n % 100000
                                         : (int64_t)random_below(&seed, 5000) - 2500;
            assert_false(span_sorter_add(
                &sorter, (struct span){start, start + (int64_t)random_below(&seed, 3), n, n}));
        }
        assert_false(span_sorter_drain(&sorter, check_order, &drained));
        assert_int_equal(drained.count, count);
        assert_int_equal(drained.item_sum, count * (count - 1) / 2);
    }
    span_sorter_free(&sorter);
}

struct counting {
    size_t jobs[PIPELINE_MAX_SLOTS], next, worked, finished, failing, last_slot;
};

static int start_count(void *context, size_t slot)
{
    struct counting *counting = context;
    counting->jobs[slot] = counting->next++;
    counting->last_slot = MAX(counting->last_slot, slot);
    return counting->jobs[slot] < 5000;
}

static int work_count(void *context, size_t slot)
{
    const struct counting *counting = context;
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < start_ns + 10000)
        continue; /* quicker jobs would get no threads */
    return counting->jobs[slot] >= counting->failing ? fail("job %zu", counting->jobs[slot]) : 0;
}

static int work_in_order(void *context, size_t slot)
{
    struct counting *counting = context;
    return counting->jobs[slot] == counting->worked++ ? work_count(context, slot)
                                                      : fail("out of order");
}

static int finish_count(void *context, size_t slot)
{
    struct counting *counting = context;
    return counting->jobs[slot] == counting->finished++ ? 0 : fail("out of order");
}

TEST(jobs_finish_in_order_up_to_the_first_failure)
{
    for (unsigned i = 0; i < 10; i++) {
        unsigned threads = 1U << i / 2;
        const struct pipeline pipeline = {.start = start_count,
                                          .work = i % 2 ? work_in_order : work_count,
                                          .finish = finish_count,
                                          .orders_work = i % 2,
                                          .has_large_jobs = i % 3 == 2};
        struct counting whole = {.failing = SIZE_MAX}, broken = {.failing = 777};
        assert_int_equal(pipeline_run(&pipeline, &whole, threads), 0);
        assert_int_equal(whole.finished, 5000);
        size_t own_slots = PIPELINE_SLOTS_PER_THREAD / (pipeline.has_large_jobs ? 2 : 1);
        assert_int_equal(whole.last_slot >= own_slots, threads > 1);
        assert_true(whole.last_slot < threads * own_slots);
        assert_int_equal(pipeline_run(&pipeline, &broken, threads), -1);
        assert_int_equal(broken.finished, 777);
        assert_string_equal(failure()->message, "job 777");
    }
}

static int compare_numbers(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(sample_sort_agrees_with_plain_sorting)
{
    static const size_t counts[] = {1, 2048, 2049, 100000};
    uint64_t seed = 8;
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        struct buffer ours = {0}, theirs = {0};
        for (size_t n = 0; n < counts[i / 2]; n++) {
            int64_t number = (int64_t)((i % 2 ? random_below(&seed, 1000) << 20 : 0) + n);
            buffer_add(&ours, STR_OF(number));
        }
        buffer_add(&theirs, buffer_view(&ours));
        array_select(theirs.data, counts[i / 2], sizeof(int64_t), counts[i / 2], compare_numbers,
                     NULL);
        assert_false(sample_sort(&ours, sizeof(int64_t), compare_numbers, NULL, 3));
        assert_true(str_equal(buffer_view(&ours), buffer_view(&theirs)));
        buffer_free(&ours);
        buffer_free(&theirs);
    }
}

TEST(percentiles_are_within_one_percent)
{
    uint64_t seed = 6;
    int64_t durations[500];
    for (size_t count = 1; count <= COUNT_OF(durations); count++) {
        struct histogram histogram = {0};
        for (size_t i = 0; i < count; i++) {
            durations[i] =
                (int64_t)(count % 2 ? random_number(&seed) >> 1 : random_below(&seed, 300));
            assert_false(histogram_add(&histogram, durations[i]));
        }
        unsigned percent = 1 + (unsigned)random_below(&seed, 100);
        size_t rank = (count * percent + 99) / 100;
        array_select(durations, count, sizeof *durations, rank, compare_numbers, NULL);
        int64_t exact = durations[rank - 1];
        assert_true(llabs(histogram_percentile_ps(&histogram, count, percent) - exact) <=
                    exact / 100);
        assert_int_equal(histogram_percentile_ps(&histogram, count + 1, percent), -1);
        for (size_t i = 1; i < histogram.buckets.count; i++)
            assert_true(histogram.buckets.items[i - 1].index < histogram.buckets.items[i].index);
        ARRAY_FREE(&histogram.buckets);
    }
}

TEST(op_names_split_into_name_and_type)
{
    static const struct {
        const char *text, *name, *type;
        enum op_name_kind kind;
    } cases[] = {
        {"dense/MatMul:MatMul", "dense/MatMul", "MatMul", OP_NAME_TENSORFLOW},
        {"a/Relu_12:", "a/Relu_12", "Relu", OP_NAME_TENSORFLOW},
        {"jit(f)/dot_general:", "jit(f)/dot_general", "dot_general", OP_NAME_JAX},
        {"jit(f)/x:transpose[permutation=(1, 0)]", "jit(f)/x", "transpose", OP_NAME_JAX},
        {"Iterator::Batch::Map", "Iterator::Batch::Map", "Dataset", OP_NAME_DATASET},
        {"MEMCPYHToD#1", "MEMCPYHToD#1", "MemcpyHToD", OP_NAME_COPY},
        {"ExecutorState::Process", "ExecutorState::Process", "", OP_NAME_UNKNOWN},
        {"$train.py:12 step", "$train.py:12 step", "", OP_NAME_UNKNOWN},
        {"", "", "", OP_NAME_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct op_name parsed = op_name_parse(str_from(cases[i].text));
        assert_int_equal(parsed.kind, cases[i].kind);
        assert_text(parsed.name, str_from(cases[i].name));
        assert_text(parsed.type, str_from(cases[i].type));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_print_as_printf_does),
        cmocka_unit_test(reals_round_as_printf_does),
        cmocka_unit_test(times_read_back_exactly),
        cmocka_unit_test(both_varint_decoders_agree_on_any_bytes),
        cmocka_unit_test(escapes_are_inert_and_read_back),
        cmocka_unit_test(spans_sort_in_memory_and_on_disk),
        cmocka_unit_test(jobs_finish_in_order_up_to_the_first_failure),
        cmocka_unit_test(sample_sort_agrees_with_plain_sorting),
        cmocka_unit_test(percentiles_are_within_one_percent),
        cmocka_unit_test(op_names_split_into_name_and_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
