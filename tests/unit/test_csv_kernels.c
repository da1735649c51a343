/* The vector paths of the CSV parser against the plain parser, which defines the answer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "engine/input/batch.h"
#include "engine/input/csv/csv.h"
#include "engine/input/utf8.h"

/* cmocka needs the headers above to come first. */
#include <cmocka.h>
#include <utf8proc.h>

static uint64_t random_state = 1;

static unsigned pick(size_t count)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)((random_state >> 33) % count);
}

/* The best level, each x86 level below it, and the portable twin. */
static enum simd_level level_below(enum simd_level level)
{
    return level == SIMD_AVX512 ? SIMD_AVX2 : SIMD_OFF;
}

static char *put_value(char *to, const struct csv_file *file, unsigned oddness)
{
    static const char *const plain[] = {"", "a", "12.5", "Zoë", "a value that is long enough to cross from one block"};
    static const char *const inner[] = {",", ";", "\"\"", "\n", "\r\n", "\r", " ", "x"};
    static const char *const odd[] = {"\"", "\xff", " ", "\n", "\r", ",", ";"};
    bool quoted = oddness && pick(3) == 0;
    if (quoted)
        *to++ = '"';
    for (unsigned pieces = pick(3); pieces; pieces--)
        to =
            stpcpy(to, quoted && oddness != 3 && pick(2) ? inner[pick(COUNT_OF(inner))] : plain[pick(COUNT_OF(plain))]);
    if (quoted)
        *to++ = '"';
    else if (file->dialect.delimiter.data[0] == ';' && pick(4) == 0)
        to = stpcpy(to, "1,5");
    return oddness > 1 && pick(60) == 0 ? stpcpy(to, odd[pick(COUNT_OF(odd))]) : to;
}

static size_t make_text(char *text, const struct csv_file *file, uint32_t width)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    unsigned oddness = pick(4), kinds_of_end = 1 + pick(3);
    char *to = text;
    for (unsigned rows = 1 + pick(pick(20) ? 12 : 120); rows; rows--) {
        for (uint32_t field = 0; field < width; field++) {
            to = put_value(to, file, oddness);
            if (field + 1 < width || file->trailing)
                to = stpcpy(stpcpy(to, file->dialect.delimiter.data), file->dialect.padded ? &"   "[pick(3)] : "");
        }
        to = stpcpy(to, line_ends[pick(kinds_of_end)]);
    }
    return (size_t)(to - text);
}

static void load(struct batch *batch, struct run *run, uint32_t width, struct span text)
{
    struct error err;
    batch->skips = true;
    assert_int_equal(batch_begin(batch, run, width, &err), 0);
    batch->morsel.store.size = 0;
    assert_int_equal(buffer_append(&batch->morsel.store, &run->memory, text.data, text.size, &err), 0);
    batch->morsel.text = (struct span){batch->morsel.store.data, text.size};
}

static void assert_same_rows(const struct batch *found, const struct batch *expected)
{
    struct error err;
    assert_int_equal(chunk_index(expected->chunk, &err), 0);
    assert_int_equal(chunk_index(found->chunk, &err), 0);
    assert_int_equal(found->chunk->rows, expected->chunk->rows);
    assert_int_equal(found->chunk->size, expected->chunk->size);
    assert_memory_equal(found->chunk->text, expected->chunk->text, found->chunk->size);
    assert_memory_equal(found->chunk->bounds, expected->chunk->bounds,
                        (found->chunk->rows * found->chunk->width + 1) * sizeof(uint32_t));
    assert_int_equal(found->lines, expected->lines);
    assert_int_equal(found->short_rows, expected->short_rows);
    assert_int_equal(batch_fault_count(expected), 0);
    for (uint32_t row = 0; row < found->chunk->rows; row++)
        assert_int_equal(chunk_line(found->chunk, row), chunk_line(expected->chunk, row));
}

static void test_vectors_read_what_the_plain_parser_reads(void **)
{
    enum { TRIALS = 20000 };
    static char text[128 * KIB];
    struct budget budget = {.limit = GIB};
    struct run_control control = {.budget = &budget, .threads = 1};
    struct run run;
    struct error err;
    struct batch expected = {}, found = {};
    assert_int_equal(run_open(&run, &control, &err), 0);
    enum simd_level best = simd_level;
    unsigned compared = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        struct csv_file file = {
            .dialect = {.delimiter = span_of(pick(2) ? "," : ";"), .quote = '"', .padded = !pick(5)},
            .trailing = !pick(5)};
        uint32_t width = 1 + pick(6);
        struct span made = {text, make_text(text, &file, width)};
        load(&expected, &run, width, made);
        expected.last = true; /* which takes the plain parser */
        assert_int_equal(csv_parse(&(struct cursor){.run = &run, .state = &file}, &expected, &err), 0);
        simd_level = simd_level == SIMD_OFF ? best : level_below(simd_level);
        load(&found, &run, width, made);
        if (csv_parse_vectors(&file, &found, &err) == 1 && found.note[CSV_NOTE_TAKEN] == made.size) {
            assert_same_rows(&found, &expected);
            compared++;
        }
    }
    assert_true(compared > TRIALS / 2);
    simd_level = best;
    run_close(&run);
}

static bool is_utf8(const uint8_t *text, size_t size)
{
    int32_t point;
    for (utf8proc_ssize_t step; size; text += step, size -= (size_t)step)
        if ((step = utf8proc_iterate(text, (utf8proc_ssize_t)size, &point)) < 0)
            return false;
    return true;
}

static void test_utf8_is_judged_as_utf8proc_does_across_blocks(void **)
{
    static const uint8_t leads[] = {'a', 0x80, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5};
    static const uint8_t followers[] = {'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc2};
    enum simd_level best = simd_level;
    for (unsigned trial = 0; trial < 100000; trial++) {
        uint8_t text[256];
        size_t at = 58 + pick(8), size = at + 1 + pick(6);
        memset(text, 'a', sizeof text);
        text[at] = leads[pick(sizeof leads)];
        for (unsigned count = pick(4); count; count--)
            text[at + count] = followers[pick(sizeof followers)];
        simd_level = simd_level == SIMD_OFF ? best : level_below(simd_level);
        assert_int_equal(utf8_valid((struct span){(char *)text, size}), is_utf8(text, size));
    }
    simd_level = best;
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vectors_read_what_the_plain_parser_reads),
        cmocka_unit_test(test_utf8_is_judged_as_utf8proc_does_across_blocks),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
