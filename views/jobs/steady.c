/* Making sure that what was read is what the survey saw.
 *
 * A file's times tell of every write but one in the same clock tick as the write before, so reading starts only once
 * that tick is over. Afterwards each part is looked at again. One that has changed fails the attempt, and if it had
 * grown, the next survey takes it for a log: it stops at the last whole line, and hashes the bytes before and after
 * reading, so that further growth can be told from a rewrite. A part that stops in mid-line while a writer has it open
 * is taken for a log too. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "views/clock.h"
#include "views/jobs/survey.h"
#include "views/jobs/writers.h"

#define BLOCK (64 * KIB)
#define LONGEST_WAIT (3 * SECOND)       /* a file from further in the future has another clock's times */
#define WRITER_PAUSE (30 * MILLISECOND) /* how long a last line with no end is given to be finished */
#define FEW_PARTS 64                    /* of more, only the newest is asked about writers */

static bool is_growing(const struct survey *survey, const struct part *part)
{
    return json_object_get(survey->growing, part->path);
}

static void note_growing(struct survey *survey, const struct part *part)
{
    if (!survey->growing)
        survey->growing = json_object();
    json_object_set_new_nocheck(survey->growing, part->path, json_true());
}

static int open_part(const struct part *part)
{
    return open(part->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The length of a part up to its last line end; all of it if there is none nearby. */
static off_t whole_lines(const struct part *part)
{
    char tail[BLOCK];
    off_t size = part->status.st_size, start = size - MIN(size, (off_t)sizeof tail);
    int fd = open_part(part);
    if (fd < 0)
        return size;
    ssize_t length = pread(fd, tail, size - start, start);
    close(fd);
    const char *end = length > 0 ? memrchr(tail, '\n', length) : nullptr;
    return end ? start + (end + 1 - tail) : size;
}

/* Binary and compressed files have no lines, and a NUL nearby gives them away. */
static bool is_paused_in_mid_line(const struct part *part)
{
    char tail[4 * KIB];
    int fd = open_part(part);
    if (fd < 0)
        return false;
    off_t size = part->status.st_size, wanted = MIN(size, (off_t)sizeof tail);
    bool paused = wanted && pread(fd, tail, wanted, size - wanted) == wanted && tail[wanted - 1] != '\n' &&
                  !memchr(tail, 0, wanted) && file_has_writer(fd);
    close(fd);
    return paused;
}

void survey_trim_growing(const struct survey *survey, struct origin *dataset)
{
    struct part_list *files = &dataset->dataset.files;
    for (size_t i = 0; survey->growing && i < files->count; i++)
        if (is_growing(survey, &files->parts[i]))
            files->parts[i].status.st_size = whole_lines(&files->parts[i]);
}

struct stat survey_journal(const struct dataset *dataset)
{
    char path[PATH_MAX + 4];
    struct stat status;
    if (!dataset->files.real_file)
        return (struct stat){};
    snprintf(path, sizeof path, "%s-wal", dataset->files.real_file);
    /* Merely reading a database makes an empty one. */
    return lstat(path, &status) == 0 && status.st_size ? status : (struct stat){};
}

static bool hash_part(const struct part *part, struct digest *out)
{
    char block[BLOCK];
    off_t done = 0;
    int fd = open_part(part);
    *out = (struct digest){};
    if (fd < 0)
        return false;
    for (ssize_t size; (size = MIN(part->status.st_size - done, (off_t)sizeof block)); done += size) {
        if (pread(fd, block, size, done) != size)
            break;
        digest_add(out, block, size);
    }
    close(fd);
    return done == part->status.st_size;
}

static int refuse_changed(const char *name, struct error *err)
{
    error_set(err, ESTALE, "'%s' changed while it was being read", name);
    error_hint(err, "write it under a name that ends in .tmp, and rename it when it is whole");
    return error_locate(err, name, 0, 0);
}

static bool is_intact(struct survey *survey, const struct origin *dataset, size_t index)
{
    const struct part *part = &dataset->dataset.files.parts[index];
    struct stat now;
    struct digest hash;
    if (stat(part->path, &now) < 0 || now.st_ino != part->status.st_ino || now.st_size < part->status.st_size)
        return false;
    if (now.st_size == part->status.st_size)
        return clock_from(now.st_ctim) == clock_from(part->status.st_ctim) &&
               clock_from(now.st_mtim) == clock_from(part->status.st_mtim);
    if (dataset->hashes && !digest_is_zero(dataset->hashes[index]))
        return hash_part(part, &hash) && digest_equal(hash, dataset->hashes[index]);
    note_growing(survey, part);
    return false;
}

static void wait_for_age(const struct stat *status, int64_t wanted)
{
    for (int64_t age; (age = clock_file_age(status)) <= wanted && age > -LONGEST_WAIT;)
        clock_sleep(MAX(wanted - age, MILLISECOND / 2));
}

static int settle_part(struct survey *survey, struct origin *dataset, size_t index, struct error *err)
{
    const struct part_list *files = &dataset->dataset.files;
    const struct part *part = &files->parts[index];
    bool growing = is_growing(survey, part);
    if (!growing && clock_file_age(&part->status) > WRITER_PAUSE)
        return 0;
    wait_for_age(&part->status, growing || whole_lines(part) == part->status.st_size ? 0 : WRITER_PAUSE);
    if (!growing)
        return is_intact(survey, dataset, index) ? 0 : refuse_changed(part->name, err);
    if (!dataset->hashes && !(dataset->hashes = arena_array(&survey->arena, struct digest, files->count, err)))
        return -1;
    return hash_part(part, &dataset->hashes[index]) ? 0 : refuse_changed(part->name, err);
}

static int find_paused_writers(struct survey *survey, const struct part_list *files, struct error *err)
{
    const struct part *end = files->parts + files->count, *newest = files->parts;
    for (const struct part *part = files->parts; part != end; part++)
        newest = clock_from(part->status.st_ctim) > clock_from(newest->status.st_ctim) ? part : newest;
    int status = 0;
    for (const struct part *part = files->parts; part != end; part++) {
        if ((files->count <= FEW_PARTS || part == newest) && !is_growing(survey, part) && is_paused_in_mid_line(part)) {
            note_growing(survey, part);
            status = refuse_changed(part->name, err);
        }
    }
    return status;
}

int survey_settle(struct survey *survey, struct origin *dataset, struct error *err)
{
    if (dataset->settled)
        return 0;
    dataset->settled = true;
    if (dataset->journal.st_size)
        wait_for_age(&dataset->journal, 0);
    for (size_t i = 0; i < dataset->dataset.files.count; i++)
        if (settle_part(survey, dataset, i, err) < 0)
            return -1;
    return find_paused_writers(survey, &dataset->dataset.files, err);
}

/* Every part is looked at, even after one has changed, so that the next survey knows all that grow. */
int survey_verify(struct survey *survey, struct error *err)
{
    int status = 0;
    for (const struct origin *origin = survey->origins; origin; origin = origin->next) {
        if (!origin->settled)
            continue;
        const struct part_list *files = &origin->dataset.files;
        for (size_t i = 0; i < files->count; i++)
            if (!is_intact(survey, origin, i))
                status = refuse_changed(files->parts[i].name, err);
        struct stat journal = survey_journal(&origin->dataset);
        if (journal.st_size != origin->journal.st_size ||
            clock_from(journal.st_mtim) != clock_from(origin->journal.st_mtim))
            status = refuse_changed(files->parts->name, err);
    }
    return status;
}
