#include "engine/ops/join/pairing.h"

int pairing_fetch(struct pairing *pairing, struct row_feed *left, struct error *err)
{
    const struct join_run *join = pairing->join;
    if (!pairing->matched && !(pairing->matched = run_array(join->run, uint64_t, join->options->step + 2, err)))
        return -1;
    pairing->pair_count = pairing->next_pair = pairing->listed = pairing->row = 0;
    return row_feed_next(left, pairing->worker, &pairing->batch, err);
}

void pairing_release(struct pairing *pairing)
{
    row_batch_release(&pairing->batch);
    memory_free(pairing->matched);
}

ALWAYS_INLINE char *append_text(char *to, struct span text)
{
    to[-1] = ',';
    return copy_text(to, text);
}

static char *append_nulls(char *to, uint32_t count)
{
    to[-1] = ',';
    return (char *)memset(to, ',', count) + count;
}

/* In bytes, with its separator. */
static size_t tally_size(const struct join_run *join)
{
    return join->options->step + 3;
}

static char *append_empty_tally(const struct join_run *join, char *to)
{
    if (!join->tally_out)
        return to;
    to[-1] = ',';
    return (char *)memset(to, '0', tally_size(join)) + tally_size(join);
}

static struct span left_cells(const struct join_run *join, struct span text)
{
    return (struct span){text.data, text.size - (join->tally_in ? tally_size(join) - 1 : 0)};
}

/* Takes the first cell from a text that goes on after it, or that it is the last cell of. */
static struct span take_cell(struct span *text)
{
    struct span cell = cell_at(text->data);
    cell.size++;
    *text = (struct span){text->data + cell.size, text->size - cell.size};
    return cell;
}

static struct span right_cells(const struct join_run *join, struct span text)
{
    for (uint32_t i = 0; i < join->shared_keys; i++)
        take_cell(&text);
    return text;
}

int join_write_orphan(const struct join_run *join, struct row_output *out, struct span text, uint64_t label,
                      struct error *err)
{
    char *to = row_output_begin(out, text.size + join->cells[JOIN_LEFT_SIDE] + tally_size(join), err);
    if (!to)
        return -1;
    for (uint32_t i = 0; i < join->cells[JOIN_LEFT_SIDE]; i++) {
        struct span cell = join->takes_key[i] ? take_cell(&text) : span_of(",");
        to = (char *)memcpy(to, cell.data, cell.size) + cell.size;
        to[-1] = ',';
    }
    row_output_end(out, append_empty_tally(join, append_text(to, text)), label | LABEL_AFTER_ALL);
    return 0;
}

/* Marks a right row, and says whether nobody had. */
ALWAYS_INLINE bool mark_matched(atomic_uint *bits)
{
    return !(atomic_load_explicit(bits, memory_order_relaxed) & RECORD_MATCHED) &&
           !(atomic_fetch_or_explicit(bits, RECORD_MATCHED, memory_order_relaxed) & RECORD_MATCHED);
}

/* Whether the current row matched in an earlier block. With `matches`, it notes that the row does now. */
static bool matched_earlier(const struct pairing *pairing, bool matches)
{
    if (!pairing->earlier)
        return false;
    uint64_t position = pairing->batch.position + pairing->row;
    unsigned char bit = (unsigned char)(1U << position % 8);
    return atomic_fetch_or(&pairing->earlier->matched[position / 8], matches ? bit : 0) & bit;
}

/* Counts a pair that is the first of its left row, of its right row, or of both; or leaves that to a later step, by
 * the tally that it appends. */
static char *account_for(struct pairing *pairing, char *to, bool first_of_left, bool first_of_right)
{
    const struct join_run *join = pairing->join;
    uint32_t step = join->options->step;
    struct span left = left_cells(join, pairing->batch.texts[pairing->row]);
    char *end = append_empty_tally(join, to);
    for (uint32_t input = 0; first_of_left && input <= step; input++) {
        if (join->tally_in && left.data[left.size + input] != '1')
            continue;
        if (join->tally_out)
            to[input] = '1';
        else
            pairing->matched[input]++;
    }
    bool may_be_lost = join->options->how == JOIN_INNER || join->options->how == JOIN_RIGHT;
    if (first_of_right && join->tally_out && may_be_lost)
        to[step + 1] = '1';
    else
        pairing->matched[step + 1] += first_of_right;
    return end;
}

static int write_pair(struct pairing *pairing, struct row_output *out, const struct pair *pair, struct error *err)
{
    const struct join_run *join = pairing->join;
    const struct join_options *options = join->options;
    bool first_of_left = !pairing->row_matched && !matched_earlier(pairing, true);
    bool first_of_right = join->marks && mark_matched(pair->bits);
    struct span left = left_cells(join, pairing->batch.texts[pair->row]);
    uint64_t label = pairing->batch.labels[pair->row];
    pairing->row_matched = true;
    if (join_only_filters(options->how)) {
        bool settled = options->how == JOIN_ANTI || options->step + 2 == options->name_count;
        pairing->matched[0] += first_of_left && settled;
        pairing->matched[options->step + 1] += first_of_right ? pair->others + (uint64_t)1 : 0;
        return first_of_left && options->how == JOIN_SEMI ? row_output_put(out, left, label, err) : 0;
    }
    char *to = row_output_begin(out, left.size + pair->text.size + tally_size(join), err);
    if (!to)
        return -1;
    to = append_text(copy_over(to, left.data, left.size), right_cells(join, pair->text));
    row_output_end(out, account_for(pairing, to, first_of_left, first_of_right), label);
    return 0;
}

static bool keeps_unmatched(const struct pairing *pairing)
{
    enum join_how how = pairing->join->options->how;
    return (how == JOIN_LEFT || how == JOIN_FULL || how == JOIN_ANTI) && (!pairing->earlier || pairing->earlier->last);
}

/* Moves on to row `end`, unless the output fills up, and writes the rows on the way that matched nothing. */
static int finish_rows(struct pairing *pairing, struct row_output *out, uint32_t end, struct error *err)
{
    const struct join_run *join = pairing->join;
    if (!keeps_unmatched(pairing)) {
        pairing->row_matched &= pairing->row == end;
        pairing->row = end;
    }
    for (; pairing->row < end && !row_output_is_full(out); pairing->row++, pairing->row_matched = false) {
        if (pairing->row_matched || matched_earlier(pairing, false))
            continue;
        struct span left = left_cells(join, pairing->batch.texts[pairing->row]);
        uint32_t nulls = join->options->how == JOIN_ANTI ? 0 : join->cells[JOIN_RIGHT_SIDE];
        char *to = row_output_begin(out, left.size + nulls + tally_size(join), err);
        if (!to)
            return -1;
        to = append_nulls(copy_over(to, left.data, left.size), nulls);
        row_output_end(out, append_empty_tally(join, to), pairing->batch.labels[pairing->row]);
    }
    return 0;
}

/* What write_pair does in the usual join, for as long as no unmatched row comes between and the chunk has room.
 * All its state is in registers. */
static void write_plain_pairs(struct pairing *pairing, struct row_output *out)
{
    const struct pair *pair = pairing->pairs + pairing->next_pair, *start = pair;
    const struct pair *end = pairing->pairs + pairing->pair_count;
    const struct span *texts = pairing->batch.texts;
    const bool marks = pairing->join->marks;
    const uint32_t longest_step = keeps_unmatched(pairing) ? 1 : UINT32_MAX;
    char *to = out->to, *limit = MIN(out->end, out->chunk->text + out->enough);
    uint32_t row = pairing->row, left_matched = 0, right_matched = 0;
    for (; pair < end && pair->row - row <= longest_step; pair++) {
        struct span left = texts[pair->row];
        if (unlikely((ptrdiff_t)(left.size + pair->text.size) > limit - to))
            break;
        left_matched += pair->row != row;
        row = pair->row;
        to = append_text(copy_over(to, left.data, left.size), pair->text);
        to[-1] = '\n';
    }
    /* Apart from the copying, since each atomic change waits for the stores before it. */
    for (const struct pair *written = start; marks && written < pair; written++)
        right_matched += mark_matched(written->bits);
    out->to = to;
    out->rows += (uint32_t)(pair - start);
    pairing->next_pair += (uint32_t)(pair - start);
    pairing->row = row;
    pairing->matched[0] += left_matched;
    pairing->matched[1] += right_matched;
}

static int write_listed(struct pairing *pairing, struct row_output *out, struct error *err)
{
    const struct join_run *join = pairing->join;
    bool plain = !join_only_filters(join->options->how) && !join->tally_in && !join->tally_out && !pairing->earlier &&
                 !pairing->numbered && !join->shared_keys;
    while (pairing->next_pair < pairing->pair_count) {
        const struct pair *pair = &pairing->pairs[pairing->next_pair];
        if (finish_rows(pairing, out, pair->row, err) < 0)
            return -1;
        if (row_output_is_full(out))
            return 0;
        if (write_pair(pairing, out, pair, err) < 0)
            return -1;
        pairing->next_pair++;
        if (plain)
            write_plain_pairs(pairing, out);
    }
    return finish_rows(pairing, out, pairing->listed, err);
}

/* Tests a chunk's worth of pairs from *next on, and moves those that pass to *kept. */
static int test_some(struct pairing *pairing, uint32_t *next, uint32_t *kept, struct error *err)
{
    const struct join_run *join = pairing->join;
    struct row_output out;
    if (row_output_open(&out, join->run, pairing->worker, join->cells[0] + join->cells[1], false, err) < 0)
        return -1;
    uint32_t first = *next;
    char *to = out.to;
    for (; *next < pairing->pair_count && to && !row_output_is_full(&out); ++*next) {
        const struct pair *pair = &pairing->pairs[*next];
        struct span left = left_cells(join, pairing->batch.texts[pair->row]);
        if ((to = row_output_begin(&out, left.size + pair->text.size, err)))
            row_output_end(&out, append_text(copy_over(to, left.data, left.size), right_cells(join, pair->text)), 0);
    }
    struct chunk *candidates;
    if (row_output_close(&out, to ? 0 : -1, 0, false, &candidates) < 0)
        return -1;
    const uint32_t *passed;
    int64_t count = predicate_select(join->predicate, pairing->worker, candidates, &passed, err);
    for (int64_t i = 0; i < count; i++)
        pairing->pairs[(*kept)++] = pairing->pairs[first + passed[i]];
    chunk_free(candidates);
    return count < 0 ? -1 : 0;
}

static int list_more(struct pairing *pairing, pairing_list_fn *list, void *context, struct error *err)
{
    pairing->pair_count = pairing->next_pair = 0;
    if (run_check(pairing->join->run, err) < 0 || list(context, pairing, err) < 0)
        return -1;
    if (!pairing->join->predicate)
        return 0;
    uint32_t kept = 0;
    for (uint32_t next = 0; next < pairing->pair_count;)
        if (test_some(pairing, &next, &kept, err) < 0)
            return -1;
    pairing->pair_count = kept;
    return 0;
}

int pairing_write(struct pairing *pairing, pairing_list_fn *list, void *context, struct chunk **chunk,
                  struct error *err)
{
    const struct join_run *join = pairing->join;
    struct row_output out;
    if (row_output_open(&out, join->run, pairing->worker, join->width, pairing->numbered, err) < 0)
        return -1;
    int status = 0;
    while (status == 0 && !pairing_is_idle(pairing) && !row_output_is_full(&out)) {
        if (pairing->next_pair == pairing->pair_count && pairing->row == pairing->listed)
            status = list_more(pairing, list, context, err);
        if (status == 0)
            status = write_listed(pairing, &out, err);
    }
    for (uint32_t input = 0; join->options->names && input < join->options->step + 2; input++) {
        if (pairing->matched[input])
            row_feed_count_matched(join->run, join->options->names[input], pairing->matched[input]);
        pairing->matched[input] = 0;
    }
    return row_output_close(&out, status, pairing->batch.seq, pairing->batch.more || !pairing_is_idle(pairing), chunk);
}
