/* Digests of JSON, and digests as hexadecimal text. */
#include "views/storage/digest.h"

#include <inttypes.h>
#include <stdlib.h>

int digest_add_json(struct digest *digest, const json_t *value, struct error *err)
{
    if (!value)
        return 0;
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        return error_no_memory(err);
    digest_add_text(digest, text);
    free(text);
    return 0;
}

char *digest_print(struct digest digest, char text[DIGEST_TEXT_SIZE])
{
    snprintf(text, DIGEST_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
    return text;
}

bool digest_parse(const char *text, struct digest *out)
{
    char high[DIGEST_TEXT_SIZE / 2 + 1] = {};
    if (!text || strspn(text, "0123456789abcdef") != DIGEST_TEXT_SIZE - 1 || text[DIGEST_TEXT_SIZE - 1])
        return false;
    memcpy(high, text, sizeof high - 1);
    *out = (struct digest){strtoull(high, nullptr, 16), strtoull(text + sizeof high - 1, nullptr, 16)};
    return true;
}
