#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/value/key_inline.h"
#include "engine/value/sql_value.h"

static const struct type integer = {.kind = TYPE_INTEGER, .plain = true}, number = {.kind = TYPE_NUMBER, .plain = true};
static const struct type text = {.kind = TYPE_TEXT}, empty = {}, date = {.kind = TYPE_DATE};
static const struct type doubtful_date = {.kind = TYPE_DATE, .ambiguous = true};

/* The two parts of a key over one column of each of two inputs. */
static void resolve(struct key_part *parts, struct type left, struct type right, bool ordering)
{
    struct schema first = {.columns = &(struct column){.type = left}, .count = 1};
    struct schema second = {.columns = &(struct column){.type = right}, .count = 1};
    struct key keys[] = {{&parts[0], 1}, {&parts[1], 1}};
    struct error err;
    assert_int_equal(key_resolve(keys, (const struct schema *[]){&first, &second}, 2, ordering, &err), 0);
}

static void assert_resolves(struct type left, struct type right, bool ordering, enum key_mode mode, enum use use)
{
    struct key_part parts[2] = {};
    resolve(parts, left, right, ordering);
    assert_int_equal(parts[0].mode, mode);
    assert_int_equal(parts[1].mode, mode);
    assert_int_equal(parts[0].use, use);
}

static void test_values_compare_by_value_only_if_both_sides_have_them(void **)
{
    assert_resolves(integer, number, false, KEY_NUMBER, USE_VALUE);
    assert_resolves(integer, empty, false, KEY_NUMBER, USE_EQUALITY);
    assert_resolves(integer, text, false, KEY_TEXT, USE_EQUALITY);
    assert_resolves(integer, date, false, KEY_TEXT, USE_EQUALITY);
    assert_resolves(text, text, true, KEY_TEXT, USE_ORDER);
    assert_resolves(text, integer, true, KEY_NUMBER, USE_ORDER);
}

static void test_ambiguity_counts_only_where_the_result_depends_on_it(void **)
{
    assert_resolves(doubtful_date, doubtful_date, false, KEY_DATE, USE_EQUALITY);
    assert_resolves(doubtful_date, date, false, KEY_DATE, USE_VALUE);
    assert_resolves(doubtful_date, doubtful_date, true, KEY_DATE, USE_ORDER);
}

static void test_a_marker_is_null_among_numbers_unless_text_was_asked_for(void **)
{
    struct type marked = {.kind = TYPE_INTEGER};
    struct key_part parts[2] = {}, as_text[2] = {{.mode = KEY_TEXT}};
    resolve(parts, marked, text, false);
    assert_true(key_is_null(&parts[0], span_of("NA")));
    assert_false(key_is_null(&parts[1], span_of("NA")));
    assert_false(key_is_null(&parts[1], span_of("\"\"")));
    resolve(as_text, marked, marked, false);
    assert_false(key_is_null(&as_text[1], span_of("NA")));
}

static void assert_inline_agrees(struct type type, const char *const *cells)
{
    for (int descending = 0; descending < 2; descending++) {
        struct key_part parts[2] = {{.descending = descending}};
        resolve(parts, type, type, true);
        assert_int_not_equal(key_path_of(parts), KEY_PATH_GENERAL);
        for (const char *const *cell = cells; *cell; cell++) {
            char row[256] = {}, fast[256], general[256];
            struct span value = {row + 64, strlen(*cell)};
            *stpcpy(row + 64, *cell) = ',';
            ptrdiff_t size = key_encode(general, parts, value) - general;
            assert_int_equal(key_put(fast, parts, key_path_of(parts), value) - fast, size);
            assert_memory_equal(fast, general, size);
        }
    }
}

static void test_the_inline_forms_write_the_same_bytes(void **)
{
    assert_inline_agrees(integer, (const char *[]){"", "0", "-1", "127", "128", "-999999999999999999", nullptr});
    assert_inline_agrees(number, (const char *[]){"-0.0", "7", "7.000", "-0.05", "123456789.123456789",
                                                  "0.00000000000000001", "1.1234567890123456", nullptr});
    assert_inline_agrees(text, (const char *[]){"", "\"\"", "a", "\"a,\"\"b\"", "sixteen letters!", "a\x01",
                                                "\x01 and more than sixteen letters", nullptr});
}

static void test_sql_values_order_as_in_sqlite(void **)
{
    const struct sql_value rising[] = {
        {SQL_CLASS_REAL, .real = -1e300},
        {SQL_CLASS_INTEGER, .integer = INT64_MIN},
        {SQL_CLASS_INTEGER, .integer = INT64_MIN + 1},
        {SQL_CLASS_REAL, .real = -0.0},
        {SQL_CLASS_INTEGER, .integer = 0},
        {SQL_CLASS_REAL, .real = 0x1p53},
        {SQL_CLASS_INTEGER, .integer = (INT64_C(1) << 53) + 1},
        {SQL_CLASS_INTEGER, .integer = INT64_MAX},
        {SQL_CLASS_REAL, .real = 0x1p63},
        {SQL_CLASS_TEXT, .bytes = {"", 0}},
        {SQL_CLASS_TEXT, .bytes = {"\"\0", 2}},
        {SQL_CLASS_BLOB, .bytes = {"", 0}},
    };
    struct key_part part = {.mode = KEY_SQL, .type.kind = TYPE_ANY};
    char cell[256] = {}, bytes[COUNT_OF(rising)][256];
    struct span keys[COUNT_OF(rising)];
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        struct span written = {cell + 64, (size_t)(sql_value_write(cell + 64, &rising[i]) - cell - 64)};
        keys[i] = (struct span){bytes[i], (size_t)(key_encode(bytes[i], &part, written) - bytes[i])};
        if (i) {
            assert_true(span_compare(keys[i - 1], keys[i]) <= 0);
            assert_int_equal(span_equal(keys[i - 1], keys[i]), sql_value_compare(&rising[i - 1], &rising[i]) == 0);
        }
    }
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_compare_by_value_only_if_both_sides_have_them),
        cmocka_unit_test(test_ambiguity_counts_only_where_the_result_depends_on_it),
        cmocka_unit_test(test_a_marker_is_null_among_numbers_unless_text_was_asked_for),
        cmocka_unit_test(test_the_inline_forms_write_the_same_bytes),
        cmocka_unit_test(test_sql_values_order_as_in_sqlite),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
