/* Reads any bytes as a table in one or two parts, under options that the first byte picks. */
#include "tests/fuzz/tables.h"

static const char *const OPTIONS[] = {
    "{}",
    "{\"format\":\"csv\",\"header\":false}",
    "{\"delimiter\":\";\",\"null\":[\"x\"],\"file_column\":\"a\"}",
    "{\"delimiter\":\"::\",\"quote\":\"'\",\"escape\":\"\\\\\",\"comment\":\"#\"}",
    "{\"delimiter\":\"whitespace\",\"skip\":1,\"footer\":2}",
    "{\"format\":\"fixed\",\"widths\":[1,3,2]}",
    "{\"format\":\"lines\",\"encoding\":\"shift_jis\"}",
    "{\"format\":\"csv\",\"types\":\"integer\"}",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    /* A form feed starts the second part. */
    const char *start = (const char *)data + 1, *end = start + size - 1, *cut = memchr(start, '\f', size - 1);
    const char *second = cut ? cut + 1 : end;
    struct span parts[] = {{start, (size_t)((cut ? cut : end) - start)}, {second, (size_t)(end - second)}};
    fuzz_table(parts, 2, data[0] & 16 ? "k=%41/part" : "part", OPTIONS[data[0] % COUNT_OF(OPTIONS)], data[0] & 8);
    return 0;
}
