/* What the parts of an input's stage share: input.c settles which row of each key stands, input_files.c reads JSON
 * Lines as they stand, and input_scan.c every other input. */
#ifndef ROWFS_DERIVE_INPUT_H
#define ROWFS_DERIVE_INPUT_H
#include "engine/derive/gather.h"
#include "engine/derive/line.h"
#include "engine/derive/update.h"
#include "engine/input/source.h"

/* A sum of the 128-bit hashes of numbered pieces, so that workers can add theirs in any order. */
struct fingerprint {
    uint64_t high, low;
};

void fingerprint_add(struct fingerprint *print, struct span piece, uint64_t number);
/* Any worker may add to a sum. */
void fingerprint_join(struct fingerprint *sum, struct fingerprint more);

struct file_facts {
    uint64_t size;  /* in bytes; of a scanned input, in rows */
    uint64_t lines; /* that have ended */
    bool open_line; /* more follows the last of those */
    uint64_t stamp; /* of its inode and times */
    struct fingerprint print;
};

struct input_file {
    const struct part *part; /* nullptr for a view */
    uint64_t number;         /* for origins */
    struct file_facts before, now;
    struct fingerprint old_part; /* of what it now has up to its old size */
    bool has_news;
};

struct input_lane {
    struct line_reader reader;
    struct morsel morsel;
    struct source source; /* the last file in which it looked a row up */
    uint64_t rows, rejected;
} CACHE_ALIGNED;

struct input_state {
    struct stage *stage;
    struct input_file *files;
    size_t file_count;
    struct input_lane *lanes;
    bool located;
    struct gather rows;
    struct layer beaten; /* where `located`: the new rows that others replace, with their origins as keys */
    json_t *counters;
};

static inline bool input_file_kept_its_start(const struct input_file *file)
{
    return file->old_part.high == file->before.print.high && file->old_part.low == file->before.print.low;
}

int input_refuse_rewritten(struct error *err);
/* For a line with its fault in *err: returns 0 if it is set aside, else -1. `line` is 0 where it is not known. */
int input_reject(struct input_state *input, struct task *task, const struct input_file *file, uint64_t line,
                 struct span text, struct error *err);
/* Gathers the row that a lane has just read. Of a file's rows with one key, that with the greatest `place` stands. */
int input_gather(struct input_state *input, unsigned worker, const struct input_file *file, uint64_t place,
                 uint64_t line, struct error *err);

/* Each gathers the rows that are new, and brings the files' facts up to date. */
int input_read_files(struct input_state *input, struct error *err);
int input_read_scan(struct input_state *input, struct error *err);
/* Reads the row at a place in a file into the lane's reader. */
int input_read_row_at(struct input_state *input, unsigned worker, const struct input_file *file, uint64_t offset,
                      struct error *err);
#endif
