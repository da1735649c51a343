/* Plans and streams: the contract between operators.
 *
 * A plan is a read-only tree in an arena; each operator's struct starts with a struct plan. Opening it gives a
 * stream, which holds all that changes during a run, so a plan can be opened many times.
 *
 * Columns are pulled from the top. The consumer lists those it wants and how it uses them, and the stream says in
 * which field of its chunks each one stands. So a scan hands over a file's rows untouched, a join builds only what
 * is wanted, and only the columns that matter have their types checked. A scan checks a chunk before handing it
 * on, so operators can trust the types of what they asked for beyond USE_TEXT. */
#ifndef ROWFS_PLAN_H
#define ROWFS_PLAN_H
#include "engine/base/chunk.h"
#include "engine/value/schema.h"

struct want {
    uint32_t column; /* a column may be wanted more than once */
    enum use use;
};

struct stream {
    /* Gives the caller a chunk to keep or free and returns 1, or returns 0 at the end (for this worker, and on
     * every later call), or -1. All workers call it at once, each with its own number; one thread that calls it
     * alone gets the chunks in order. A worker that holds a chunk must not wait for a later one. By the time
     * that any worker gets 0, every number has been given out or is about to be, by a call under way. */
    int (*next)(struct stream *stream, unsigned worker, struct chunk **out, struct error *err);
    /* Closes inputs and descriptors, and frees bulk memory. It may come before the end. May be nullptr. */
    void (*close)(struct stream *stream);
    struct run *run;
    uint32_t width;         /* cells in each row; those that nobody wanted hold anything */
    const uint32_t *fields; /* fields[i] holds wants[i] */
};

struct plan;
struct plan_ops {
    const char *name;   /* "op" in plan.json */
    const char *engine; /* nullptr for "native" */
    /* Runs on the job's own thread, never inside run_parallel. An operator that needs a whole input reads it
     * here, with all workers. `wants` lasts until the run ends. On failure it closes what it opened. */
    struct stream *(*open)(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                           struct error *err);
    /* Adds keys, conditions and the like to the operator's entry in plan.json. May be nullptr. */
    void (*describe)(const struct plan *plan, json_t *entry);
};

struct plan {
    const struct plan_ops *ops;
    struct schema schema;
    const struct plan **inputs;
    uint32_t input_count;
    uint64_t rows_hint, bytes_hint; /* estimates, for sizing and for choosing a side; results never depend on them */
};

/* A zeroed operator of `size` bytes with a copy of the inputs list. Schema and hints start as the first input's. */
void *plan_new(struct arena *arena, size_t size, const struct plan_ops *ops, const struct plan *const *inputs,
               uint32_t input_count, struct error *err);
/* The "operators" list of plan.json, inputs before their consumers. */
json_t *plan_describe(const struct plan *plan);

/* Copies `wants`. */
struct stream *plan_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                         struct error *err);
/* The same, but rows hold the wanted columns in order and nothing else. It copies only if it must. */
struct stream *plan_open_exact(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                               struct error *err);
/* plan_open_exact of every column. */
struct stream *plan_open_all(const struct plan *plan, struct run *run, enum use use, struct error *err);

/* A zeroed stream of `size` bytes in the run's memory, laid out with `count` wanted columns in order. */
void *stream_new(struct run *run, size_t size, uint32_t count, struct error *err);
/* A stream whose rows hold the listed fields of `input` (or FIELD_NULL) and nothing else. It takes over `input`,
 * and closes it on failure. */
struct stream *stream_arrange(struct stream *input, const uint32_t *fields, uint32_t count, struct error *err);
/* Checks for cancellation, then calls next. */
int stream_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err);
/* Accepts nullptr. */
void stream_close(struct stream *stream);

/* Reads a stream to its end with all workers. `take` borrows each chunk, which is not indexed unless it came so. */
typedef int stream_take_fn(void *context, unsigned worker, struct chunk *chunk, struct error *err);
int stream_drain(struct stream *stream, stream_take_fn *take, void *context, struct error *err);

/* Enter before the part of a chunk's handling that must happen in row order, and leave after it. */
static inline int chunk_turn_enter(struct turnstile *gate, const struct chunk *chunk, struct error *err)
{
    return turnstile_enter(gate, chunk->run, chunk->seq, err);
}

static inline void chunk_turn_leave(struct turnstile *gate, const struct chunk *chunk)
{
    if (!chunk->more)
        turnstile_leave(gate);
}
#endif
