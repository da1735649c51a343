/* Takes the first line as a date_format and the others as a column's values. Every value must be readable in the type
 * that the column is judged to have, and must mean the same once it has been printed. */
#include <stdlib.h>

#include "engine/value/date.h"
#include "engine/value/judge.h"
#include "engine/value/number.h"
#include "tests/fuzz/tables.h"

#define MOST_BYTES 4096

static bool number_holds(struct span cell, const struct type *type)
{
    struct number number, again;
    char text[MOST_BYTES + 8];
    int64_t integer;
    if (!number_parse(cell, type, &number))
        return false;
    struct span printed = {text, (size_t)(number_print(text, &number) - text)};
    if (printed.size > cell.size + 2 || !number_read(printed, '.', &again))
        return false;
    text[printed.size] = '\0';
    double value = number_to_double(&number);
    if (value != strtod(text, nullptr))
        return false;
    *double_print(text, value) = '\0';
    return value == strtod(text, nullptr) &&
           (type->kind != TYPE_INTEGER ||
            (number_to_integer(&number, &integer) && (!type->plain || integer == integer_parse_plain(cell))));
}

static bool date_holds(struct span cell, const struct type *type)
{
    struct date date, again;
    char text[DATE_ISO_MAX];
    return date_parse(cell, type, &date) &&
           date_parse((struct span){text, (size_t)(date_print(text, &date) - text)}, &(struct type){}, &again) &&
           date.seconds == again.seconds && date.nanos == again.nanos;
}

static void check_column(const struct chunk *chunk, const struct judge_hints *hints)
{
    struct evidence evidence = {};
    judge_column(&evidence, hints, chunk, 0, true);
    struct type type = judge_verdict(&evidence, hints);
    for (uint32_t row = 0; type.kind != TYPE_TEXT && row < chunk->rows; row++) {
        struct span cell = chunk_cell(chunk, row, 0);
        if (cell.size && !judge_is_null_marker(cell) &&
            !(type.kind == TYPE_DATE ? date_holds : number_holds)(cell, &type))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data, *end = text + MIN(size, MOST_BYTES),
               *line_end = memchr(text, '\n', (size_t)(end - text));
    if (!line_end)
        return 0;
    struct error err;
    char *format = strndup(text, (size_t)(line_end - text));
    struct judge_hints hints = {.delimiter = size % 2 ? ';' : ',',
                                .date_format = format && date_check_format(format, &err) == 0 ? format : nullptr};
    struct run run;
    struct run_control control = {.budget = &(struct budget){.limit = 8 * MIB}, .threads = 1};
    struct chunk *chunk = run_open(&run, &control, &err) < 0 ? nullptr : chunk_new(&run, 0, 1, 0, &err);
    if (!chunk)
        abort();
    for (text = line_end + 1; (line_end = memchr(text, '\n', (size_t)(end - text))); text = line_end + 1)
        if (chunk_add_row(chunk, &(struct span){line_end > text ? text : nullptr, (size_t)(line_end - text)}, &err) < 0)
            abort();
    if (chunk_index(chunk, &err) == 0)
        check_column(chunk, &hints);
    run_close(&run);
    free(format);
    return 0;
}
