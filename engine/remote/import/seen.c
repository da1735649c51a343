/* Two fetches are compared as multisets of fingerprints, so that equal rows are kept as often as the table has them.
 * The table of counts takes what memory there is, and the files are read again for each share of the hashes. */
#include "engine/remote/import/seen.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "engine/base/file.h"

#define SEEN_NAME "the fingerprints of imported rows"
#define PRINTS_AT_ONCE 4096

struct fingerprint {
    uint64_t value; /* of the append column's cell */
    uint64_t row;
};

struct recording {
    const struct identity *identity;
    int fd;
    struct buffer prints;
};

static uint64_t hash_cells(struct span cells, uint64_t seed)
{
    return XXH3_64bits_withSeed(cells.data, cells.size, seed);
}

static int record_chunk(void *context, struct chunk *chunk, struct error *err)
{
    struct recording *recording = context;
    const struct identity *identity = recording->identity;
    size_t size = chunk->rows * sizeof(struct fingerprint);
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&recording->prints, &chunk->run->memory, size, err) < 0)
        return -1;
    struct fingerprint *print = (struct fingerprint *)recording->prints.data;
    for (uint32_t row = 0; row < chunk->rows; row++, print++) {
        print->value = hash_cells(chunk_cell(chunk, row, identity->column), 0);
        print->row = identity->key_count ? 0 : hash_cells(chunk_cells(chunk, row, 0, chunk->width), 1);
        for (uint32_t i = 0; i < identity->key_count; i++)
            print->row = hash_cells(chunk_cell(chunk, row, identity->key[i]), print->row + 1);
    }
    return file_write(recording->fd, recording->prints.data, size, SEEN_NAME, err);
}

int seen_record(const struct row_file *rows, const struct identity *identity, int fd, struct run *run,
                struct error *err)
{
    struct recording recording = {.identity = identity, .fd = fd};
    int status = row_file_each(rows, run, record_chunk, &recording, err);
    buffer_release(&recording.prints);
    return status;
}

struct side {
    int fd;
    uint64_t count;
    uint8_t *matched; /* a bit for each row */
};

struct matching {
    struct run *run;
    struct side before, now;
    bool by_value;      /* compare the append values alone… */
    uint64_t exempt[2]; /* …other than these */
    struct tally {
        struct fingerprint print;
        uint64_t count; /* one more than the rows left to match; 0 in a free slot */
    } *table;
    uint64_t slots, shares, share;
};

enum step { COUNT_BEFORE, MATCH_NOW, MATCH_BEFORE };

static bool is_matched(const struct side *side, uint64_t row)
{
    return side->matched[row / 8] >> row % 8 & 1;
}

/* Whether the row has its partner. The table cannot fill up: it has twice the slots that a share should need. */
static bool take_step(struct matching *matching, enum step step, struct fingerprint print)
{
    uint64_t hash = print.value ^ (print.row *= !matching->by_value);
    if ((hash >> 40) % matching->shares != matching->share ||
        (matching->by_value && (print.value == matching->exempt[0] || print.value == matching->exempt[1])))
        return false;
    struct tally *tally = &matching->table[hash % matching->slots];
    while (tally->count && memcmp(&tally->print, &print, sizeof print) != 0)
        tally = tally + 1 < matching->table + matching->slots ? tally + 1 : matching->table;
    if (step == COUNT_BEFORE) {
        *tally = (struct tally){print, MAX(tally->count, 1) + 1};
        return false;
    }
    bool left = tally->count > 1;
    tally->count -= left;
    return left == (step == MATCH_NOW);
}

static int sweep(struct matching *matching, enum step step, struct error *err)
{
    struct side *side = step == MATCH_NOW ? &matching->now : &matching->before;
    struct fingerprint prints[PRINTS_AT_ONCE];
    for (uint64_t first = 0; first < side->count; first += PRINTS_AT_ONCE) {
        size_t count = MIN(side->count - first, PRINTS_AT_ONCE);
        if (run_check(matching->run, err) < 0 ||
            file_read_at(side->fd, prints, count * sizeof *prints, first * sizeof *prints, SEEN_NAME, err) < 0)
            return -1;
        for (uint64_t row = first; row < first + count; row++)
            if (!is_matched(side, row) && take_step(matching, step, prints[row - first]))
                side->matched[row / 8] |= (uint8_t)(1 << row % 8);
    }
    return 0;
}

static int match(struct matching *matching, enum step last, struct error *err)
{
    for (matching->share = 0; matching->share < matching->shares; matching->share++) {
        memset(matching->table, 0, matching->slots * sizeof *matching->table);
        for (enum step step = COUNT_BEFORE; step <= last; step++)
            if (sweep(matching, step, err) < 0)
                return -1;
    }
    return 0;
}

static int open_side(struct side *side, int fd, struct run *run, struct error *err)
{
    struct stat about;
    if (fstat(fd, &about) < 0)
        return error_errno(err, "cannot read %s", SEEN_NAME);
    *side = (struct side){.fd = fd, .count = (uint64_t)about.st_size / sizeof(struct fingerprint)};
    return (side->matched = run_array(run, uint8_t, side->count / 8 + 1, err)) ? 0 : -1;
}

static int make_table(struct matching *matching, struct error *err)
{
    enum { LEAST_SLOTS = 1 << 16 };
    uint64_t wanted = 2 * matching->before.count + 1;
    for (matching->slots = wanted; matching->slots > LEAST_SLOTS; matching->slots /= 2)
        if ((matching->table = memory_try(&matching->run->memory, matching->slots * sizeof *matching->table)))
            break;
    matching->shares = howmany(wanted, matching->slots);
    if (!matching->table)
        matching->table = run_array(matching->run, struct tally, matching->slots, err);
    return matching->table ? 0 : -1;
}

/* With no key, a row that was changed looks like one gone and one new. They are paired by their append value, except
 * at the last one and at null, where new rows are expected. */
static int match_all(struct matching *matching, const struct identity *identity, const char *last, struct error *err)
{
    if (match(matching, identity->key_count ? MATCH_NOW : MATCH_BEFORE, err) < 0)
        return -1;
    if (identity->key_count || !last)
        return 0;
    char *cell = memory_alloc(&matching->run->memory, CELL_BOUND(strlen(last)), err);
    if (!cell)
        return -1;
    matching->by_value = true;
    matching->exempt[0] = hash_cells((struct span){cell, (size_t)(cell_encode(cell, span_of(last)) - cell)}, 0);
    matching->exempt[1] = hash_cells(span_of(""), 0);
    return match(matching, MATCH_NOW, err);
}

struct adding {
    struct row_file *store;
    const struct side *now;
    uint64_t row;
};

static int add_unmatched(void *context, struct chunk *chunk, struct error *err)
{
    struct adding *adding = context;
    uint32_t rows = chunk->rows;
    if (chunk_index(chunk, err) < 0)
        return -1;
    chunk->size = chunk->rows = 0;
    for (uint32_t row = 0; row < rows; row++) {
        if (is_matched(adding->now, adding->row++))
            continue;
        struct span cells = chunk_cells(chunk, row, 0, chunk->width);
        memmove(chunk->text + chunk->size, cells.data, cells.size + 1);
        chunk->size += cells.size + 1;
        chunk->rows++;
    }
    struct row_block block;
    if (!chunk->rows)
        return 0;
    return row_file_put(adding->store, chunk, &block, err) < 0 ? -1 : row_file_list(adding->store, &block, 1, err);
}

int seen_add_new(struct row_file *store, const struct row_file *fetched, const struct identity *identity, int now,
                 int before, const char *last, struct run *run, struct error *err)
{
    struct matching matching = {.run = run};
    if (open_side(&matching.now, now, run, err) < 0 || open_side(&matching.before, before, run, err) < 0 ||
        make_table(&matching, err) < 0)
        return -1;
    int status = match_all(&matching, identity, last, err);
    memory_free(matching.table);
    return status < 0 ? -1 : row_file_each(fetched, run, add_unmatched, &(struct adding){store, &matching.now, 0}, err);
}
