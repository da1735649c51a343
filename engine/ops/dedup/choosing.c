#include "engine/ops/dedup/choosing.h"

int chooser_sift(struct chooser *chooser, struct span text, uint64_t label, uint32_t marks, struct error *err)
{
    const struct dedup_options *options = chooser->dedup->options;
    if (label & LABEL_PHANTOM)
        return 0;
    bool duplicate = marks & dedup_duplicate_marks(options->keep) || label & LABEL_DELETES;
    chooser->duplicates += duplicate;
    return duplicate == dedup_gives_duplicates(options) ? row_output_put(&chooser->out, text, label, err) : 0;
}

/* The one of the two buffers that `merged` is not in, with room for `size` bytes. */
static char *spare_room(struct chooser *chooser, size_t size, struct error *err)
{
    struct buffer *spare = &chooser->composed[chooser->merged.data == chooser->composed[0].data];
    return buffer_reserve(spare, &chooser->dedup->run->memory, size, err) < 0 ? nullptr : spare->data;
}

/* Lays a newer row over the merged one, which shows through in the cells that it lacks. */
static int overlay(struct chooser *chooser, struct span newer, const bool *lacks, struct error *err)
{
    char *start = spare_room(chooser, chooser->merged.size + newer.size, err), *to = start;
    if (!start)
        return -1;
    const char *old_at = chooser->merged.data, *new_at = newer.data;
    for (uint32_t i = 0; i < chooser->dedup->width; i++) {
        struct span old_cell = cell_at(old_at), new_cell = cell_at(new_at), cell = lacks[i] ? old_cell : new_cell;
        to = copy_text(to, cell);
        *to++ = ',';
        old_at += old_cell.size + 1;
        new_at += new_cell.size + 1;
    }
    chooser->merged = (struct span){start, (size_t)(to - start)};
    return 0;
}

int chooser_merge(struct chooser *chooser, struct span text, uint64_t label, uint32_t marks, uint64_t first,
                  struct error *err)
{
    const bool *lacks = chooser->dedup->lacks[label_input(label)];
    bool live = marks & RECORD_REPEATS && chooser->merged.data;
    if (label & LABEL_DELETES) {
        chooser->deleted += live;
        chooser->merged.data = nullptr;
    } else {
        chooser->updated += live;
        chooser->inserted += !live && label_input(label) > 0;
        if (!live || !lacks)
            chooser->merged = text;
        else if (overlay(chooser, text, lacks, err) < 0)
            return -1;
    }
    if (marks & RECORD_FOLLOWED || !chooser->merged.data)
        return 0;
    return row_output_put(&chooser->out, chooser->merged, first, err);
}

int chooser_detach(struct chooser *chooser, struct error *err)
{
    if (!chooser->merged.data)
        return 0;
    char *copy = spare_room(chooser, chooser->merged.size, err);
    if (!copy)
        return -1;
    chooser->merged.data = memcpy(copy, chooser->merged.data, chooser->merged.size);
    return 0;
}

static void count_matched(struct chooser *chooser)
{
    const struct dedup_options *options = chooser->dedup->options;
    for (uint32_t input = 0; input < options->input_count; input++) {
        if (chooser->matched[input])
            row_feed_count_matched(chooser->dedup->run, options->names[input], chooser->matched[input]);
        chooser->matched[input] = 0;
    }
}

int chooser_override(struct chooser *chooser, struct span text, uint64_t label, uint64_t first, uint64_t last,
                     struct error *err)
{
    if (chooser->matched)
        chooser->matched[label_input(label)] += label_input(first) != label_input(last);
    bool wins = label_input(label) == label_input(last);
    return wins != chooser->dedup->options->inverted ? row_output_put(&chooser->out, text, first, err) : 0;
}

int chooser_open_chunk(struct chooser *chooser, unsigned worker, bool numbered, struct error *err)
{
    const struct dedup_run *dedup = chooser->dedup;
    if (dedup->options->counted && dedup->options->keep == DEDUP_OVERRIDE && !chooser->matched &&
        !(chooser->matched = run_array(dedup->run, uint64_t, dedup->options->input_count, err)))
        return -1;
    return row_output_open(&chooser->out, dedup->run, worker, dedup->width, numbered, err);
}

void chooser_count(struct chooser *chooser)
{
    const struct dedup_options *options = chooser->dedup->options;
    struct run *run = chooser->dedup->run;
    if (chooser->matched) {
        count_matched(chooser);
    } else if (options->counted && options->keep == DEDUP_MERGE) {
        run_count(run, "inserted", nullptr, chooser->inserted);
        run_count(run, "updated", nullptr, chooser->updated);
        run_count(run, "deleted", nullptr, chooser->deleted);
    } else if (options->counted && options->keep < DEDUP_MERGE) {
        run_count(run, "duplicates", nullptr, chooser->duplicates);
    }
    chooser->duplicates = chooser->inserted = chooser->updated = chooser->deleted = 0;
}

int chooser_close_chunk(struct chooser *chooser, int status, uint64_t seq, bool more, struct chunk **chunk)
{
    chooser_count(chooser);
    return row_output_close(&chooser->out, status, seq, more, chunk);
}

void chooser_release(struct chooser *chooser)
{
    buffer_release(&chooser->composed[0]);
    buffer_release(&chooser->composed[1]);
    memory_free(chooser->matched);
}
