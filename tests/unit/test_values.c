#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "engine/base/simd.h"
#include "engine/value/date.h"
#include "engine/value/judge.h"
#include "engine/value/number.h"

static unsigned short seed[3] = {1, 2, 3};

static unsigned below(unsigned bound)
{
    return (unsigned)nrand48(seed) % bound;
}

static char *random_digits(char *to, unsigned count)
{
    while (count--)
        *to++ = (char)('0' + below(10));
    return to;
}

/* A plain integer, decimal or date, or a word, of at most about `size` digits; now and then with one byte spoilt. */
static struct span random_value(char *text, unsigned kind, unsigned size, bool spoil)
{
    char *to = text;
    if (kind == 3) {
        to += sprintf(to, "%04u-%02u-%02u", below(10000), 1 + below(12), 1 + below(spoil ? 32 : 28));
    } else if (kind == 4) {
        to = stpcpy(to, (const char *[]){"Ash", "May", "Nan", "oak 7", "May 4 21", "x"}[below(6)]);
    } else {
        to = stpcpy(to, below(4) ? "" : "-");
        *to++ = (char)('1' + below(9));
        to = random_digits(to, below(kind == 2 ? 3 : size));
        if (kind)
            to = random_digits(stpcpy(to, "."), kind == 2 ? 3 : 1 + below(size));
    }
    if (spoil)
        text[below((unsigned)(to - text))] = "00--..,/:9e+ \"\n\xb0"[below(16)];
    return below(9) ? (struct span){text, (size_t)(to - text)} : (struct span){};
}

static void test_kernels_find_what_one_cell_at_a_time_does(void **)
{
    struct run run;
    struct error err;
    struct run_control control = {.budget = &(struct budget){.limit = 64 * MIB}, .threads = 1};
    assert_int_equal(run_open(&run, &control, &err), 0);
    const enum simd_level best = simd_level;
    const struct judge_hints hints = {.delimiter = ';'};
    for (int round = 0; round < 20000; round++) {
        unsigned kind = below(5), size = 1 + below(20), rows = round % 100 ? 24 : 600, odd = below(rows),
                 field = below(2);
        struct chunk *chunk = chunk_new(&run, 0, 2, 0, &err);
        for (unsigned row = 0; row < rows; row++) {
            char text[64];
            struct span value = random_value(text, kind, size, row == odd);
            assert_int_equal(chunk_add_row(chunk, (struct span[]){value, value}, &err), 0);
        }
        assert_int_equal(chunk_index(chunk, &err), 0);
        struct evidence singly = {};
        for (unsigned row = 0; row < rows; row++)
            judge_cell(&singly, &hints, chunk_cell(chunk, row, field));
        for (simd_level = SIMD_OFF; simd_level <= best; simd_level++) {
            struct evidence sifted = {};
            judge_column(&sifted, &hints, chunk, field, true);
            assert_int_equal(sifted.seen, singly.seen);
            assert_int_equal(sifted.values, singly.values);
            assert_int_equal(sifted.numbers, singly.numbers);
            assert_int_equal(sifted.dates, singly.dates);
        }
        simd_level = best;
        chunk_free(chunk);
    }
    run_close(&run);
}

static void test_reals_print_briefly_and_read_back(void **)
{
    const struct {
        double value;
        const char *text;
    } cases[] = {{100, "100.0"},  {-0.0, "-0.0"},     {0.05, "0.05"},           {0.1 + 0.2, "0.30000000000000004"},
                 {1e22, "1e+22"}, {5e-324, "5e-324"}, {-INFINITY, "-Infinity"}, {NAN, "NaN"}};
    char text[REAL_TEXT_MAX + 1];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        *double_print(text, cases[i].value) = '\0';
        assert_string_equal(text, cases[i].text);
    }
    for (int round = 0; round < 20000; round++) {
        double value = round % 2 ? ldexp(erand48(seed), (int)below(200) - 100) : below(100000000) / pow(10, below(9));
        struct number number;
        assert_true(number_read((struct span){text, (size_t)(double_print(text, value) - text)}, '.', &number));
        assert_true(number_to_double(&number) == value);
        *float_print(text, (float)value) = '\0';
        assert_true(strtof(text, nullptr) == (float)value);
    }
}

static void test_the_calendar_agrees_with_the_c_library(void **)
{
    for (time_t seconds = DATE_FIRST_SECOND; seconds < DATE_END_SECOND; seconds += 97 * DAY_SECONDS + 3661) {
        struct tm fields;
        char ours[DATE_ISO_MAX + 1], theirs[80];
        gmtime_r(&seconds, &fields);
        strftime(theirs + sprintf(theirs, "%04d", fields.tm_year + 1900), 40, "-%m-%d %T", &fields);
        struct date date = {.seconds = seconds, .has_time = true};
        *date_print(ours, &date) = '\0';
        assert_string_equal(ours, theirs);
        assert_true(date_parse(span_of(ours), &(struct type){.kind = TYPE_DATE}, &date));
        assert_int_equal(date.seconds, seconds);
    }
}

static void test_copies_of_a_schema_grow_apart(void **)
{
    struct arena arena = {};
    struct error err;
    struct schema first = {};
    for (const char *const *name = (const char *[]){"Größe", "a_2", "a", nullptr}; *name; name++)
        assert_int_equal(schema_add(&first, &arena, &(struct column){.name = *name}, &err), 0);
    struct schema second = first;
    assert_int_equal(schema_add(&first, &arena, &(struct column){.name = "a"}, &err), 0);
    assert_int_equal(schema_add(&second, &arena, &(struct column){.name = "A"}, &err), 0);
    assert_string_equal(first.columns[3].name, "a_3");
    assert_int_equal(schema_find(&first, "A"), 2);
    assert_int_equal(schema_find(&second, "A"), 3);
    assert_int_equal(schema_find(&second, " GRÖßE "), 0);
    assert_int_equal(schema_find(&second, "a_3"), -1);
    arena_release(&arena);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kernels_find_what_one_cell_at_a_time_does),
        cmocka_unit_test(test_reals_print_briefly_and_read_back),
        cmocka_unit_test(test_the_calendar_agrees_with_the_c_library),
        cmocka_unit_test(test_copies_of_a_schema_grow_apart),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
