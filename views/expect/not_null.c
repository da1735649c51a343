/* Checks not_null in the pass that writes the view. Each worker notes the first offending rows that it sees; they are
 * merged by chunk number when the stream closes, so the usual path takes no turns and no locks. */
#include "engine/value/key.h"
#include "views/expect/empty_kernel.h"
#include "views/expect/offenders.h"

struct not_null {
    struct plan plan;
    const struct key *key;
    struct error *verdict;
    bool only_empty; /* no cell with any bytes is null in the key's columns */
};

struct sighting {
    struct offenders offenders;
    uint64_t seqs[OFFENDERS_SHOWN];
    uint32_t columns[OFFENDERS_SHOWN];
    uint64_t merged;
} CACHE_ALIGNED;

struct not_null_stream {
    struct stream stream;
    struct stream *input;
    const struct not_null *plan;
    const uint32_t *fields; /* of the key's columns */
    struct sighting *sightings;
};

/* Markers such as NA never end in a digit, so few cells of numbers or dates need a closer look. */
ALWAYS_INLINE bool is_null(const struct not_null *plan, const struct key_part *part, struct span cell)
{
    if (!cell.size || plan->only_empty)
        return !cell.size;
    return (unsigned char)(cell.data[cell.size - 1] - '0') > 9 && key_is_null(part, cell);
}

static void inspect(const struct not_null_stream *self, const struct chunk *chunk, struct sighting *sighting)
{
    const struct key *key = self->plan->key;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        for (uint32_t i = 0; i < key->count; i++) {
            if (!is_null(self->plan, &key->parts[i], chunk_cell(chunk, row, self->fields[i])))
                continue;
            if (sighting->offenders.count < OFFENDERS_SHOWN) {
                sighting->seqs[sighting->offenders.count] = chunk->seq;
                sighting->columns[sighting->offenders.count] = key->parts[i].column;
            }
            offenders_add(&sighting->offenders, chunk, row);
            break;
        }
    }
}

/* The worker whose next unmerged row comes first, or nullptr. */
static struct sighting *earliest(const struct not_null_stream *self)
{
    struct sighting *best = nullptr;
    for (struct sighting *each = self->sightings; each < self->sightings + self->stream.run->threads; each++)
        if (each->merged < MIN(each->offenders.count, OFFENDERS_SHOWN) &&
            (!best || each->seqs[each->merged] < best->seqs[best->merged]))
            best = each;
    return best;
}

static void judge(const struct not_null_stream *self, struct error *err)
{
    struct offenders all = {};
    struct sighting *next = earliest(self);
    if (!next)
        return;
    const char *column = self->plan->plan.schema.columns[next->columns[0]].name;
    for (size_t i = 0; i < OFFENDERS_SHOWN && (next = earliest(self)); i++)
        memcpy(all.rows[i], next->offenders.rows[next->merged++], sizeof *all.rows);
    for (unsigned worker = 0; worker < self->stream.run->threads; worker++)
        all.count += self->sightings[worker].offenders.count;
    error_set(err, EINVAL, "expect not_null failed, first in '%s': %ju row%s a null", column, (uintmax_t)all.count,
              all.count == 1 ? " has" : "s have");
    offenders_show(&all, err);
}

static int not_null_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct not_null_stream *self = (struct not_null_stream *)stream;
    int status = stream_next(self->input, worker, out, err);
    if (status <= 0)
        return status;
    if (self->plan->only_empty && !SIMD_CALL(may_have_empty_cell)((*out)->text, (*out)->size))
        return 1;
    if (chunk_index(*out, err) < 0)
        return -1;
    inspect(self, *out, &self->sightings[worker]);
    return 1;
}

static void not_null_close(struct stream *stream)
{
    struct not_null_stream *self = (struct not_null_stream *)stream;
    judge(self, self->plan->verdict);
    stream_close(self->input);
}

/* Whether a marker is null depends on its column's type. */
static struct stream *not_null_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                    struct error *err)
{
    const struct key *key = ((const struct not_null *)plan)->key;
    struct not_null_stream *self = stream_new(run, sizeof *self, count, err);
    struct want *asked = run_array(run, struct want, count + key->count, err);
    uint32_t *fields = run_array(run, uint32_t, key->count, err), width = count;
    if (!self || !asked || !fields || !(self->sightings = run_array(run, struct sighting, run->threads, err)))
        return nullptr;
    memcpy(asked, wants, count * sizeof *wants);
    for (uint32_t i = 0; i < key->count; i++) {
        while (fields[i] < width && asked[fields[i]].column != key->parts[i].column)
            fields[i]++;
        if (fields[i] == width)
            asked[width++].column = key->parts[i].column;
        asked[fields[i]].use = MAX(asked[fields[i]].use, USE_EQUALITY);
    }
    if (!(self->input = plan_open_exact(plan->inputs[0], run, asked, width, err)))
        return nullptr;
    self->stream.next = not_null_next;
    self->stream.close = not_null_close;
    self->stream.width = self->input->width;
    self->plan = (const struct not_null *)plan;
    self->fields = fields;
    return &self->stream;
}

struct plan *not_null_plan(struct arena *arena, const struct plan *input, const struct key *key, struct error *verdict,
                           struct error *err)
{
    static const struct plan_ops ops = {.name = "expect", .open = not_null_open};
    struct not_null *self = plan_new(arena, sizeof *self, &ops, &input, 1, err);
    if (!self)
        return nullptr;
    self->key = key;
    self->verdict = verdict;
    self->only_empty = true;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++)
        self->only_empty &= !key_is_null(part, span_of(" ")); /* which markers and `trim` both take for null */
    return &self->plan;
}
