/* A record is an entry as it lies in a table, followed by the bytes that its states point to, each padded to a word. */
#include "engine/ops/group/grouper.h"

/* A table may always grow to this size, however short memory is, so that merging makes progress. */
#define TABLE_FLOOR (384 * KIB)
/* So many groups stay in cache: a partition aims for them, and a table that has more must show its worth. */
#define CACHED_GROUPS 16384
/* After this many rows have passed it by, a table is tried again, as keys may have begun to repeat. */
#define ROWS_TO_PASS (32 * CACHED_GROUPS)
#define FEWEST_PARTITIONS 8
#define MOST_PARTITIONS 256
#define SMALLEST_BLOCK (8 * KIB)
#define LARGEST_BLOCK (32 * KIB)
#define NO_PARTITION UINT32_MAX

/* A partition that was too large to merge, in parts. */
struct split {
    struct partitions parts;
    uint32_t next;
    unsigned level;
    struct split *outer;
};

int grouper_open(struct grouper *grouper, uint32_t groupers, struct error *err)
{
    struct run *run = grouper->run;
    for (uint32_t i = 0; i < grouper->aggregate_count; i++) {
        grouper->aggregates[i].offset = grouper->payload;
        grouper->payload += grouper->aggregates[i].size;
    }
    grouper->share = memory_spare(&run->memory) / 4 * 3 / groupers;
    grouper->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!(grouper->tables = run_array(run, struct group_table, run->threads, err)))
        return -1;
    for (struct group_table *table = grouper->tables; table < grouper->tables + run->threads; table++) {
        if (store_init(&table->store, run, err) < 0)
            return -1;
        table->store.limit = MAX(grouper->share / run->threads, TABLE_FLOOR);
        table->table = (struct hash_table){.store = &table->store, .payload = grouper->payload};
        table->heap = (struct heap){.account = &run->memory, .bulk = true};
        table->passing.account = &run->memory;
        table->keys.words = grouper->key.words;
        table->partition = NO_PARTITION;
    }
    return 0;
}

static void clear(struct group_table *table)
{
    hash_table_empty(&table->table);
    store_rewind(&table->store, &table->cursor);
    heap_release(&table->heap);
    memo_clear(&table->memo);
    table->rows = table->stretch = table->stretches.size = 0;
}

static void pop_split(struct group_table *table)
{
    struct split *split = table->split;
    table->split = split->outer;
    partitions_release(&split->parts);
    memory_free(split);
}

void grouper_close(struct grouper *grouper)
{
    if (!grouper->tables)
        return;
    for (struct group_table *table = grouper->tables; table < grouper->tables + grouper->run->threads; table++) {
        hash_table_clear(&table->table);
        heap_release(&table->passing);
        heap_release(&table->heap);
        memo_clear(&table->memo);
        while (table->split)
            pop_split(table);
        store_release(&table->store);
        key_batch_release(&table->keys);
        buffer_release(&table->block);
        buffer_release(&table->stretches);
    }
    partitions_release(&grouper->partitions);
    memory_unclaim(&grouper->run->memory, grouper->claimed);
    memory_free(grouper->tables);
    grouper->tables = nullptr;
}

static bool mostly_repeats(const struct group_table *table)
{
    return table->table.count && table->rows > 2 * table->table.count;
}

ALWAYS_INLINE size_t entry_size(uint32_t payload, bool words, const char *entry)
{
    return payload + (words ? sizeof(uint64_t) : store_round(sizeof(uint32_t) + load32(entry + payload)));
}

static int note_entry(struct group_table *table, const char *entry, struct error *err)
{
    struct span added = {entry, entry_size(table->table.payload, table->keys.words, entry)};
    struct span *last =
        table->stretches.size ? (struct span *)(table->stretches.data + table->stretches.size) - 1 : nullptr;
    if (!last || last->data + last->size != entry)
        return buffer_append(&table->stretches, &table->store.run->memory, &added, sizeof added, err);
    last->size += added.size;
    return 0;
}

/* Gives each key an entry of its own, which the table does not know. */
static int pass_by(struct group_table *table, uint32_t count, char **entries, struct error *err)
{
    const uint32_t payload = table->table.payload;
    for (uint32_t i = 0; i < count; i++) {
        char *entry = entries[i] =
            heap_alloc(&table->passing, payload + hash_key_size(&table->keys, i) + MEMORY_SLACK, err);
        if (!entry)
            return -1;
        hash_key_write((char *)memset(entry, 0, payload) + payload, &table->keys, i);
    }
    return 0;
}

static int look_up(struct group_table *table, uint32_t count, char **entries, struct error *err)
{
    if (table->rows_to_pass)
        return pass_by(table, count, entries, err);
    uint32_t missed[BATCH_ROWS];
    uint8_t added[BATCH_ROWS];
    bool recalled = count == table->keys.count && mostly_repeats(table);
    if (recalled)
        count = hash_table_recall(&table->table, &table->keys, entries, missed);
    if (hash_table_insert(&table->table, &table->cursor, &table->keys, recalled ? missed : nullptr, count, entries,
                          added, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = recalled ? missed[i] : i;
        if (added[row] && note_entry(table, entries[row], err) < 0)
            return -1;
    }
    return 0;
}

int grouper_find(const struct grouper *grouper, struct group_table *table, struct error *err)
{
    uint32_t count = table->keys.count, sought = grouper->key.count ? count : MIN(count, 1);
    table->rows += count;
    table->all_rows += count;
    if (look_up(table, sought, table->entries, err) < 0)
        return -1;
    for (uint32_t i = sought; i < count; i++)
        table->entries[i] = table->entries[0];
    return 0;
}

static int find_cells(const struct grouper *grouper, struct group_table *table, const struct cells cells,
                      char **entries, struct error *err)
{
    if (key_batch_resize(&table->keys, grouper->run, cells.count, err) < 0)
        return -1;
    struct span *restrict spans = table->keys.spans;
    for (uint32_t i = 0; i < cells.count; i++)
        spans[i] = cells_get(&cells, i);
    key_batch_hash(&table->keys);
    if (look_up(table, cells.count, entries, err) < 0)
        return -1;
    if (mostly_repeats(table))
        memo_learn(&table->memo, &grouper->run->memory, &cells, entries, table->table.count);
    return 0;
}

static int find_through_memo(const struct grouper *grouper, struct group_table *table, struct cells cells,
                             struct error *err)
{
    char *found[BATCH_ROWS];
    uint32_t missed[BATCH_ROWS], rows[BATCH_ROWS], count = memo_find(&table->memo, &cells, table->entries, missed);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = cells.rows[missed[i]];
    cells.rows = rows;
    cells.count = count;
    if (count && find_cells(grouper, table, cells, found, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        table->entries[missed[i]] = found[i];
    return 0;
}

int grouper_find_rows(const struct grouper *grouper, struct group_table *table, struct evaluator *evaluator,
                      struct selection rows)
{
    struct error *err = evaluator->err;
    if (grouper->key.words)
        return group_key_words(&grouper->key, evaluator, rows, &table->keys) < 0 ? -1
                                                                                 : grouper_find(grouper, table, err);
    struct cells cells;
    if (group_key_bytes(&grouper->key, evaluator, rows, &cells) < 0)
        return -1;
    table->rows += rows.count;
    table->all_rows += rows.count;
    return table->memo.lines ? find_through_memo(grouper, table, cells, err)
                             : find_cells(grouper, table, cells, table->entries, err);
}

/* Fills in the table's keys from entries or records. */
static int read_keys(const struct grouper *grouper, struct group_table *table, char *const *entries, uint32_t count,
                     struct error *err)
{
    struct key_batch *keys = &table->keys;
    if (key_batch_resize(keys, grouper->run, count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        if (keys->words)
            keys->codes[i] = load64(entries[i] + grouper->payload);
        else
            keys->spans[i] = hash_key_bytes(entries[i] + grouper->payload);
    }
    if (!keys->words)
        key_batch_hash(keys);
    return 0;
}

enum outside_step { OUTSIDE_MEASURE, OUTSIDE_COPY, OUTSIDE_POINT };

/* Goes through the bytes that an entry's states point to, as they are laid out after it in `record`. Returns the size
 * of the record. */
ALWAYS_INLINE size_t lay_out(const struct grouper *grouper, char *entry, char *record, enum outside_step step)
{
    size_t size = entry_size(grouper->payload, grouper->key.words, entry);
    for (uint32_t i = 0; i < grouper->aggregate_count; i++) {
        const struct aggregate *aggregate = &grouper->aggregates[i];
        struct outside list[AGGREGATE_MAX_OUTSIDE];
        unsigned count =
            aggregate->ops->outside ? aggregate->ops->outside(aggregate, aggregate_state(aggregate, entry), list) : 0;
        for (unsigned at = 0; at < count; size += store_round(list[at++].size)) {
            if (step == OUTSIDE_COPY)
                memcpy(record + size, *list[at].data, list[at].size);
            if (step == OUTSIDE_POINT)
                *list[at].data = record + size;
        }
    }
    return size;
}

/* Takes the next entries off the table's stretches. */
static uint32_t list_entries(struct group_table *table, uint32_t most)
{
    uint32_t count = 0;
    while (count < most && table->stretch < table->stretches.size / sizeof(struct span)) {
        struct span *rest = (struct span *)table->stretches.data + table->stretch;
        size_t size = entry_size(table->table.payload, table->keys.words, rest->data);
        table->entries[count++] = (char *)rest->data;
        *rest = (struct span){rest->data + size, rest->size - size};
        table->stretch += !rest->size;
    }
    return count;
}

static int write_record(const struct grouper *grouper, struct group_table *table, char *entry, uint32_t partition,
                        struct error *err)
{
    size_t own_size = entry_size(grouper->payload, grouper->key.words, entry);
    size_t size = table->heap.size ? lay_out(grouper, entry, nullptr, OUTSIDE_MEASURE) : own_size;
    char *record = partition_reserve(&table->writer, partition, size, err);
    if (!record)
        return -1;
    copy_over(record, entry, own_size);
    if (size > own_size)
        lay_out(grouper, entry, record, OUTSIDE_COPY);
    return partition_commit(&table->writer, partition, size, err);
}

/* Those of the table's `entries`, whose keys are its `keys`. */
static int write_records(const struct grouper *grouper, struct group_table *table, unsigned level, struct error *err)
{
    for (uint32_t i = 0, parts = table->writer.partitions->count; i < table->keys.count; i++)
        if (write_record(grouper, table, table->entries[i], partition_choose(table->keys.codes[i], level, parts), err) <
            0)
            return -1;
    return 0;
}

/* What one worker's unfinished blocks may take. */
static size_t draft_share(const struct grouper *grouper)
{
    return grouper->share / 8 / MAX(grouper->run->threads, 1);
}

/* Moves all entries into partitions. */
static int flush(const struct grouper *grouper, struct group_table *table, struct partitions *partitions,
                 unsigned level, struct error *err)
{
    size_t block_size = LARGEST_BLOCK;
    while (block_size > SMALLEST_BLOCK && block_size * partitions->count > draft_share(grouper))
        block_size /= 2;
    if (!table->writer.drafts && partition_writer_init(&table->writer, partitions, block_size, err) < 0)
        return -1;
    for (uint32_t count; (count = list_entries(table, BATCH_ROWS));) {
        if (run_check(grouper->run, err) < 0 || read_keys(grouper, table, table->entries, count, err) < 0 ||
            write_records(grouper, table, level, err) < 0)
            return -1;
    }
    clear(table);
    return 0;
}

static uint32_t most_partitions(const struct grouper *grouper)
{
    return (uint32_t)MIN(MAX(draft_share(grouper) / SMALLEST_BLOCK, FEWEST_PARTITIONS), MOST_PARTITIONS);
}

static size_t table_size(const struct group_table *table)
{
    return table->store.size + table->heap.size + table->table.count * 2 * sizeof(uint64_t);
}

/* One group cannot be made smaller by moving it. */
static bool is_over(const struct group_table *table, bool refused)
{
    return table->table.count > 1 && table_size(table) > (refused ? TABLE_FLOOR : table->store.limit);
}

/* Among G keys drawn evenly, n rows repeat about n² / 2G times. A table is worth its size if that puts G below half
 * of the rows that the worker will see. */
static bool is_futile(const struct grouper *grouper, const struct group_table *table)
{
    double rows = (double)table->rows, repeats = rows - (double)table->table.count;
    double expected = (double)MAX(grouper->rows_hint / grouper->run->threads, 2 * table->all_rows);
    return table->table.count > CACHED_GROUPS && repeats < rows / 4 && repeats * expected < rows * rows;
}

/* Records are kept in memory only if that leaves room for merging, and for whatever takes the groups. */
static int start_partitions(struct grouper *grouper, const struct group_table *table, struct error *err)
{
    bool keep = grouper->rows_hint < grouper->share / 2 / (table_size(table) / table->rows + 1);
    uint64_t enough =
        keep && grouper->rows_hint ? 4 * FEWEST_PARTITIONS + grouper->rows_hint / CACHED_GROUPS / 2 : MOST_PARTITIONS;
    if (partitions_init(&grouper->partitions, grouper->run, (uint32_t)MIN(enough, most_partitions(grouper)), keep,
                        err) < 0)
        return -1;
    grouper->partitions.file_count = MIN(2 * grouper->run->threads - 1, PARTITIONS_MAX_FILES);
    return 0;
}

static int settle_passed(const struct grouper *grouper, struct group_table *table, struct error *err)
{
    int status = write_records(grouper, table, 0, err);
    table->rows_to_pass -= MIN(table->rows_to_pass, table->keys.count);
    table->rows = 0;
    heap_reset(&table->passing);
    heap_reset(&table->heap);
    return status;
}

int grouper_settle(struct grouper *grouper, struct group_table *table, struct error *err)
{
    if (table->rows_to_pass)
        return settle_passed(grouper, table, err);
    if (is_futile(grouper, table))
        table->rows_to_pass = table->rows < table->table.count * 9 / 8 ? ROWS_TO_PASS : 0;
    else if (!is_over(table, table->store.full || table->heap.overdrawn))
        return 0;
    pthread_mutex_lock(&grouper->lock);
    int rc = grouper->partitions.list ? 0 : start_partitions(grouper, table, err);
    pthread_mutex_unlock(&grouper->lock);
    return rc < 0 ? -1 : flush(grouper, table, &grouper->partitions, 0, err);
}

static int flush_last(void *context, unsigned, size_t task, struct error *err)
{
    struct grouper *grouper = context;
    struct group_table *table = &grouper->tables[task];
    table->rows_to_pass = 0;
    if (table->table.count && flush(grouper, table, &grouper->partitions, 0, err) < 0)
        return -1;
    return partition_writer_finish(&table->writer, err);
}

/* Whoever takes the groups may take all the memory that is left, so what merging needs is set aside. */
static void claim_for_merging(struct grouper *grouper)
{
    struct run *run = grouper->run;
    size_t largest = 0;
    for (uint32_t i = 0; i < grouper->partitions.count; i++)
        largest = MAX(largest, grouper->partitions.list[i].size);
    size_t each = MIN(3 * largest + 2 * MIB, MIN(grouper->share, memory_spare(&run->memory)) / 2 / run->threads);
    grouper->claimed = memory_claim(&run->memory, each * run->threads) ? each * run->threads : 0;
    for (unsigned worker = 0; worker < run->threads; worker++)
        grouper->tables[worker].store.limit = MAX(grouper->claimed / run->threads, TABLE_FLOOR);
}

int grouper_finish(struct grouper *grouper, struct error *err)
{
    struct run *run = grouper->run;
    uint64_t entries = 0;
    for (unsigned worker = 0; worker < run->threads; worker++)
        entries += grouper->tables[worker].table.count;
    uint32_t count = (uint32_t)MIN(1 + entries / (CACHED_GROUPS / 2), most_partitions(grouper));
    if ((!grouper->partitions.list && partitions_init(&grouper->partitions, run, count, true, err) < 0) ||
        run_tasks(run, run->threads, flush_last, grouper, err) < 0)
        return -1;
    claim_for_merging(grouper);
    return 0;
}

static int merge_records(const struct grouper *grouper, struct group_table *table, char *const *records, uint32_t count,
                         struct error *err)
{
    if (read_keys(grouper, table, records, count, err) < 0 || grouper_find(grouper, table, err) < 0)
        return -1;
    struct aggregate_batch batch = {.count = count, .entries = table->entries, .heap = &table->heap, .err = err};
    for (uint32_t i = 0; i < grouper->aggregate_count; i++)
        if (grouper->aggregates[i].ops->merge(&grouper->aggregates[i], &batch, records) < 0)
            return -1;
    return 0;
}

static int merge_block(const struct grouper *grouper, struct group_table *table, struct partition_block block,
                       struct error *err)
{
    char *records[BATCH_ROWS], *at = block.data;
    for (uint32_t done = 0, count; done < block.records; done += count) {
        count = MIN(block.records - done, BATCH_ROWS);
        for (uint32_t i = 0; i < count; i++) {
            records[i] = at;
            at += lay_out(grouper, at, at, OUTSIDE_POINT);
        }
        if (merge_records(grouper, table, records, count, err) < 0)
            return -1;
    }
    return 0;
}

static int push_split(const struct grouper *grouper, struct group_table *table, uint64_t size, unsigned level,
                      struct error *err)
{
    struct split *split = run_array(grouper->run, struct split, 1, err);
    if (!split)
        return -1;
    *split = (struct split){.level = level, .outer = table->split};
    table->split = split;
    uint64_t count = MIN(4 + 4 * size / table->store.limit, most_partitions(grouper));
    return partitions_init(&split->parts, grouper->run, (uint32_t)count, false, err);
}

/* Merges a partition into the empty table; or, if it is too large, leaves the table empty and a new split. */
static int load(const struct grouper *grouper, struct group_table *table, struct partitions *partitions, uint32_t index,
                unsigned level, struct error *err)
{
    const struct split *before = table->split;
    for (size_t number = 0; number < partitions_block_count(partitions, index); number++) {
        if (is_over(table, false) &&
            ((table->split == before && push_split(grouper, table, partitions->list[index].size, level + 1, err) < 0) ||
             flush(grouper, table, &table->split->parts, level + 1, err) < 0))
            return -1;
        struct partition_block block;
        if (run_check(grouper->run, err) < 0 ||
            partitions_read(partitions, index, number, &table->block, &block, err) < 0 ||
            merge_block(grouper, table, block, err) < 0)
            return -1;
    }
    partitions_drop(partitions, index);
    if (table->split == before)
        return 0;
    return flush(grouper, table, &table->split->parts, level + 1, err) < 0
               ? -1
               : partition_writer_finish(&table->writer, err);
}

bool grouper_claim(struct grouper *grouper, struct group_table *table, uint32_t *number)
{
    if (grouper->next_partition >= grouper->partitions.count ||
        (*number = grouper->next_partition++) >= grouper->partitions.count)
        return false;
    table->partition = *number;
    return true;
}

int grouper_take(struct grouper *grouper, struct group_table *table, uint32_t most, struct error *err)
{
    uint32_t count;
    while (!(count = list_entries(table, most))) {
        if (table->table.count)
            clear(table);
        while (table->split && table->split->next == table->split->parts.count)
            pop_split(table);
        struct split *split = table->split;
        uint32_t partition = table->partition;
        table->partition = NO_PARTITION;
        if (!split && partition == NO_PARTITION)
            return 0;
        if (split ? load(grouper, table, &split->parts, split->next++, split->level, err) < 0
                  : load(grouper, table, &grouper->partitions, partition, 0, err) < 0)
            return -1;
    }
    return (int)count;
}
