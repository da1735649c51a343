/* Exports as files. The whole output is written here first, then uploaded under another name and renamed, so the final
 * name never shows part of it. That holds for `append` too, which fetches the file and sends it back longer. */
#include "engine/remote/export/file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/base/options.h"
#include "engine/output/writer.h"
#include "engine/remote/export/export.h"
#include "engine/remote/row_file.h"

#define OUTPUT_NAME "the exported file"
#define PART_STEM "part-"

struct delivery {
    struct export *export;
    const char *path; /* of the file, or of the directory of parts */
    struct output_options options;
    struct output_summary summary;
    struct transport *transport;
    int fds[3]; /* the output, then any others that were needed */
    unsigned fd_count;
};

/* The format is the path's if that names one, and else the view's. Unless it differs, so are the options. */
static int resolve(struct delivery *delivery, struct error *err)
{
    const struct export *export = delivery->export;
    const char *path = "", *own = output_extension(export->view_file);
    if (options_string(export->body, "path", &path, err) < 0)
        return -1;
    const char *extension = output_extension(path_file(path));
    extension = extension ? extension : own ? own : ".csv";
    bool same_format = strncmp(extension, own ? own : ".csv", strcspn(extension + 1, ".") + 1) == 0;
    json_t *output = export->output ? export->output : same_format ? export->view_output : nullptr;
    if (output_parse(extension, output, &delivery->options, err) < 0)
        return -1;
    if (!*path_file(path))
        path = pad_printf(export->pad, "%s%.*s%s", path, (int)(strlen(export->view_file) - (own ? strlen(own) : 0)),
                          export->view_file, delivery->options.parts ? "" : extension);
    else if (!export->output && output_extension(path_file(path)))
        delivery->options.parts = 0; /* the path names one file */
    delivery->path = path;
    return transport_check_path(path, err);
}

static int check_file(struct export *export, struct error *err)
{
    return resolve(&(struct delivery){.export = export}, err);
}

static int open_temporary(struct delivery *delivery, struct error *err)
{
    int fd = file_open_temporary(delivery->export->run->control->spill_dir, err);
    if (fd >= 0)
        delivery->fds[delivery->fd_count++] = fd;
    return fd;
}

static int refuse_if_taken(struct transport *transport, const char *path, struct error *err)
{
    int exists = transport_exists(transport, path, err);
    return exists > 0 ? export_refuse_existing("file", path, err) : exists;
}

int deliver_file(struct transport *transport, const char *path, struct extent bytes, bool overwrite, struct error *err)
{
    const char *scratch = transport_scratch_name(transport, path);
    transport->run->control->work_total += bytes.end - bytes.start;
    if (transport_put(transport, scratch, bytes, err) == 0 &&
        (overwrite || refuse_if_taken(transport, path, err) == 0) &&
        transport_rename(transport, scratch, path, overwrite, err) == 0)
        return 0;
    transport_discard(transport, scratch, false);
    return -1;
}

/* 1 if the file starts with these bytes, else 0. */
static int starts_with(int fd, struct extent prefix, struct error *err)
{
    char wanted[4096], found[sizeof wanted];
    for (uint64_t at = 0; at < prefix.end; at += sizeof wanted) {
        size_t size = MIN(prefix.end - at, sizeof wanted);
        ssize_t count = file_read_at(fd, found, size, at, OUTPUT_NAME, err);
        if (count < 0 || file_read_at(prefix.fd, wanted, size, at, OUTPUT_NAME, err) < 0)
            return -1;
        if ((size_t)count < size || memcmp(wanted, found, size) != 0)
            return 0;
    }
    return 1;
}

/* What a file of no rows holds. Rows can be added to a format only if every file of it starts so. */
static int write_preamble(struct delivery *delivery, struct extent *out, struct error *err)
{
    const struct export *export = delivery->export;
    struct row_file none = {.width = export->plan->schema.count};
    struct output_options options = delivery->options;
    struct output_summary summary = {};
    const struct plan *empty = row_file_plan(export->arena, &none, &export->plan->schema, err);
    options.parts = 0;
    *out = (struct extent){.fd = empty ? open_temporary(delivery, err) : -1};
    if (out->fd < 0 || output_write(empty, export->run, &options, out->fd, &summary, err) < 0)
        return -1;
    bool bare = (!options.writer->begin || options.header == HEADER_NONE) && !options.excel && !options.encoding;
    out->end = bare ? 0 : summary.bytes; /* if compressed, even nothing takes some bytes */
    int starts = options.writer->ending ? 0 : starts_with(delivery->fds[0], *out, err);
    if (starts != 0)
        return MIN(starts, 0);
    error_set(err, ENOTSUP, "rows cannot be appended to a %s file", options.extension);
    return error_hint(err, "use another format, or the mode \"replace\"");
}

/* Fetches a file that is to be continued, and gives its size. */
static int fetch_existing(struct delivery *delivery, const char *path, struct extent preamble, struct extent *out,
                          struct error *err)
{
    struct stat about;
    *out = (struct extent){.fd = open_temporary(delivery, err)};
    if (out->fd < 0 || transport_get(delivery->transport, path, out->fd, err) < 0)
        return -1;
    if (fstat(out->fd, &about) < 0)
        return error_errno(err, "cannot read %s", OUTPUT_NAME);
    int starts = (out->end = (uint64_t)about.st_size) ? starts_with(out->fd, preamble, err) : 1;
    return starts ? MIN(starts, 0) : error_set(err, EINVAL, "cannot append to '%s': it has another header", path);
}

static int end_last_line(const struct output_options *options, struct extent *file, struct error *err)
{
    const char *ending = options->crlf ? "\r\n" : "\n";
    char last = '\n';
    if (file->end && options->writer->text && !options->compression &&
        file_read_at(file->fd, &last, 1, file->end - 1, OUTPUT_NAME, err) < 0)
        return -1;
    if (last == '\n' || (options->encoding && !last)) /* as UTF-16LE ends a line */
        return 0;
    if (options->encoding)
        return error_set(err, EINVAL, "cannot append: the file's last line is not ended");
    file->end += strlen(ending);
    return file_write(file->fd, ending, strlen(ending), OUTPUT_NAME, err);
}

static int send_whole(struct delivery *delivery, bool exists, struct error *err)
{
    struct extent bytes = {delivery->fds[0], 0, delivery->summary.bytes}, preamble, old;
    if (exists && delivery->export->mode == MODE_APPEND) {
        if (write_preamble(delivery, &preamble, err) < 0 ||
            fetch_existing(delivery, delivery->path, preamble, &old, err) < 0 ||
            end_last_line(&delivery->options, &old, err) < 0)
            return -1;
        bytes.start = old.end ? preamble.end : 0;
        delivery->export->run->control->work_total += old.end + bytes.end;
        if (extent_copy(bytes, old.fd, delivery->export->run, err) < 0)
            return -1;
        bytes = (struct extent){old.fd, 0, old.end + bytes.end - bytes.start};
    }
    return deliver_file(delivery->transport, delivery->path, bytes, exists || delivery->export->mode == MODE_REPLACE,
                        err);
}

static const char *part_path(const struct delivery *delivery, const char *directory, unsigned long number)
{
    return pad_printf(delivery->export->pad, "%s/" PART_STEM "%05lu%s", directory, number, delivery->options.extension);
}

/* The number after those of the parts in the directory, which must hold nothing else. */
static int count_parts(struct delivery *delivery, unsigned long *next, struct error *err)
{
    json_t *names = transport_list(delivery->transport, delivery->path, err);
    int status = names ? 0 : -1;
    *next = 0;
    for (void *at = json_object_iter(names); at && status == 0; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        if (strncmp(name, PART_STEM, strlen(PART_STEM)) == 0)
            *next = MAX(*next, strtoul(name + strlen(PART_STEM), nullptr, 10) + 1);
        else if (name[0] != '_' && name[0] != '.')
            status = error_set(err, EEXIST, "'%s' holds '%s', which is no part of a view", delivery->path, name);
    }
    json_decref(names);
    return status;
}

/* No server moves several files in one step, so those already moved are taken back after a failure. */
static int move_parts(struct delivery *delivery, const char *scratch, unsigned long first, struct error *err)
{
    for (unsigned long number = first; number < first + delivery->options.parts; number++) {
        if (transport_rename(delivery->transport, part_path(delivery, scratch, number),
                             part_path(delivery, delivery->path, number), false, err) == 0)
            continue;
        while (number-- > first)
            transport_discard(delivery->transport, part_path(delivery, delivery->path, number), false);
        return -1;
    }
    return 0;
}

static int upload_parts(struct delivery *delivery, const char *scratch, unsigned long first, struct error *err)
{
    struct extent preamble = {}, old;
    if (first && (write_preamble(delivery, &preamble, err) < 0 ||
                  fetch_existing(delivery, part_path(delivery, delivery->path, 0), preamble, &old, err) < 0))
        return -1;
    bool headers_repeat = delivery->options.header == HEADER_EACH || !delivery->options.writer->text;
    struct extent bytes = {delivery->fds[0], 0, headers_repeat ? 0 : preamble.end};
    delivery->export->run->control->work_total += delivery->summary.bytes;
    for (uint32_t part = 0; part < delivery->options.parts; part++) {
        bytes = (struct extent){bytes.fd, bytes.end, delivery->summary.part_ends[part]};
        if (transport_put(delivery->transport, part_path(delivery, scratch, first + part), bytes, err) < 0)
            return -1;
    }
    return 0;
}

static int send_parts(struct delivery *delivery, bool exists, struct error *err)
{
    struct transport *transport = delivery->transport;
    const char *scratch = transport_scratch_name(transport, delivery->path);
    bool adding = exists && delivery->export->mode == MODE_APPEND;
    unsigned long next = 0;
    if (exists && count_parts(delivery, &next, err) < 0)
        return -1;
    int status = upload_parts(delivery, scratch, adding ? next : 0, err);
    if (status == 0)
        status = adding   ? move_parts(delivery, scratch, next, err)
                 : exists ? transport_displace(transport, scratch, delivery->path, true, err)
                          : transport_rename(transport, scratch, delivery->path, false, err);
    if (status < 0 || adding)
        transport_discard(transport, scratch, true);
    return status;
}

static int deliver(struct delivery *delivery, struct error *err)
{
    struct export *export = delivery->export;
    int exists = transport_exists(delivery->transport, delivery->path, err);
    if (exists && (exists < 0 || export->mode == MODE_CREATE))
        return exists < 0 ? -1 : export_refuse_existing("file", delivery->path, err);
    if (!(delivery->summary.part_ends = run_array(export->run, uint64_t, delivery->options.parts + 1, err)) ||
        open_temporary(delivery, err) < 0 ||
        output_write(export->plan, export->run, &delivery->options, delivery->fds[0], &delivery->summary, err) < 0 ||
        (delivery->options.parts ? send_parts : send_whole)(delivery, exists, err) < 0)
        return -1;
    export->rows = delivery->summary.rows;
    export->bytes = delivery->summary.bytes;
    run_count(export->run, "files", nullptr, MAX(delivery->options.parts, 1));
    return 0;
}

static int send_file(struct export *export, struct error *err)
{
    struct delivery delivery = {.export = export};
    if (resolve(&delivery, err) < 0 || export_claim(export, delivery.path, err) < 0 ||
        !(delivery.transport = transport_open(export->connection, export->run, err)))
        return -1;
    int status = deliver(&delivery, err);
    while (delivery.fd_count)
        close(delivery.fds[--delivery.fd_count]);
    transport_close(delivery.transport);
    return status;
}

const struct exporter file_exporter = {
    .keys = (const char *const[]){EXPORT_KEYS, "path", nullptr},
    .modes = (const char *const[]){"create", "append", "replace", nullptr},
    .check = check_file,
    .send = send_file,
};
