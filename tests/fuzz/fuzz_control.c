/* The statements found in a text must not depend on how it is cut into writes. */
#include <stdlib.h>
#include <xxhash.h>

#include "fs/statements.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t digest_of_statements(struct span text, size_t piece_size)
{
    struct statements statements = {};
    struct span statement;
    struct error err;
    uint64_t digest = 0;
    for (size_t done = 0; done < text.size; done += piece_size) {
        struct span piece = {text.data + done, MIN(piece_size, text.size - done)};
        while (statements_next(&statements, &piece, &statement, &err) > 0)
            digest = XXH3_64bits_withSeed(statement.data, statement.size, digest);
    }
    statement = statements_rest(&statements);
    digest = XXH3_64bits_withSeed(statement.data, statement.size, digest + statements_hopeless(&statements));
    statements_release(&statements);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    if (size && digest_of_statements(text, size) != digest_of_statements(text, 1 + data[0] % 7))
        abort();
    return 0;
}
