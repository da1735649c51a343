#include "tests/fuzz/tables.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/file.h"
#include "engine/base/simd.h"
#include "engine/input/table.h"

static int digest_reject(void *digest, const char *, uint64_t line, const char *, struct span text, struct error *)
{
    *(uint64_t *)digest = XXH64(text.data, text.size, *(uint64_t *)digest + line);
    return 0;
}

static int digest_chunk(void *digest, unsigned, struct chunk *chunk, struct error *err)
{
    chunk->bounds = nullptr; /* indexing it afresh proves that its rows are whole */
    if (chunk_index(chunk, err) < 0)
        abort();
    *(uint64_t *)digest = XXH64(chunk->text, chunk->size, *(uint64_t *)digest);
    return 0;
}

static int scan_once(struct table *table, struct run_control *control, bool skips, uint64_t *digest, struct error *err)
{
    struct run run;
    struct arena arena = {};
    if (run_open(&run, control, err) < 0)
        return -1;
    run.reject = skips ? digest_reject : nullptr;
    run.reject_context = digest;
    struct plan *plan = scan_plan(&arena, table, err);
    struct stream *stream = plan ? plan_open_all(plan, &run, USE_EQUALITY, err) : nullptr;
    int result = stream ? stream_drain(stream, digest_chunk, digest, err) : -1;
    stream_close(stream);
    run_close(&run);
    arena_release(&arena);
    return result;
}

static uint64_t read_table(const struct part *parts, size_t count, json_t *options, bool skips)
{
    struct budget budget = {.limit = 8 * MIB};
    struct run_control control = {.budget = &budget, .threads = 1};
    struct error err;
    uint64_t digest = 0;
    struct table *table = table_open("t", parts, count, options, &control, &err);
    int result = -1;
    for (int attempt = 0; table && (result = scan_once(table, &control, skips, &digest, &err)) < 0; attempt++) {
        if (err.code != ERROR_REDO)
            break;
        if (attempt == 3)
            abort();
    }
    table_close(table);
    return result < 0 ? XXH64(err.message, strlen(err.message), err.line) : digest;
}

void fuzz_table(const struct span *contents, size_t count, const char *relative, const char *options, bool skips)
{
    struct part parts[FUZZ_MAX_PARTS];
    char paths[FUZZ_MAX_PARTS][32];
    int fds[FUZZ_MAX_PARTS];
    struct error err;
    for (size_t i = 0; i < count; i++) {
        fds[i] = memfd_create("part", 0);
        snprintf(paths[i], sizeof paths[i], "/proc/self/fd/%d", fds[i]);
        parts[i] = (struct part){.path = paths[i], .name = "part", .relative = relative};
        if (file_write(fds[i], contents[i].data, contents[i].size, "part", &err) < 0 ||
            fstat(fds[i], &parts[i].status) < 0)
            abort();
    }
    json_t *parsed = json_loads(options, 0, nullptr);
    enum simd_level best = simd_level;
    uint64_t by_vectors = read_table(parts, count, parsed, skips);
    simd_level = SIMD_OFF;
    if (read_table(parts, count, parsed, skips) != by_vectors)
        abort();
    simd_level = best;
    json_decref(parsed);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
}
