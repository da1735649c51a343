/* Reads any bytes as JSON Lines and as JSON, and holds the scanner's idea of a valid value against Jansson's. */
#include <jansson.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/codec/json_scan.h"
#include "engine/codec/json_string.h"
#include "tests/fuzz/tables.h"

static void compare_with_jansson(struct span text)
{
    char *copy = calloc(1, text.size + 1 + MEMORY_SLACK);
    if (!copy)
        return;
    memcpy(copy, text.data, text.size);
    struct json_scan scan = {.multiline = true};
    struct json_token token;
    const char *end = json_scan_value(&scan, json_scan_space(&scan, copy), 0, &token);
    bool valid = end && json_scan_space(&scan, end) == copy + text.size;

    json_error_t problem;
    json_t *parsed = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    /* Jansson also checks UTF-8, surrogates and the range of numbers; it nests deeper, and passes over some NULs. */
    bool theirs_alone = text.size > JSON_MAX_DEPTH || memchr(text.data, 0, text.size);
    bool syntax = !parsed && json_error_code(&problem) == json_error_invalid_syntax && !strstr(problem.text, "Unicode");
    if (parsed ? !valid && !theirs_alone : valid && syntax)
        abort();
    if (valid && json_is_string(parsed)) {
        struct span decoded = {copy, (size_t)(json_string_unescape(copy, token.text) - copy)};
        if (!span_equal(decoded, (struct span){json_string_value(parsed), json_string_length(parsed)}))
            abort();
    }
    json_decref(parsed);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    compare_with_jansson(text);
    const char *cut = size ? memchr(data, '\f', size) : nullptr; /* a form feed starts a second part */
    size_t first = cut ? (size_t)(cut - text.data) : size;
    struct span parts[] = {{text.data, first}, {cut ? cut + 1 : "", cut ? size - first - 1 : 0}};
    fuzz_table(parts, 2, "part", "{\"format\":\"jsonl\"}", size % 2);
    fuzz_table(&text, 1, "part", "{\"format\":\"json\"}", size % 2);
    return 0;
}
