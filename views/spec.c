/* Checks the keys that all specs share. What stands under the kind's key is checked when the spec is planned. */
#include "views/spec.h"

#include <stdlib.h>

#include "engine/base/options.h"
#include "views/expect/expect.h"

#define NAME_MAX_BYTES 200 /* leaves room in a file name for any extension */
#define MAX_KEYS 48

static const char *const shared_keys[] = {"name", "select", "limit", "on_error", "engine", "output", "expect", nullptr};

static size_t add_keys(const char **known, size_t count, const char *const *keys)
{
    while (keys && *keys && count < MAX_KEYS)
        known[count++] = *keys++;
    return count;
}

static int find_kind(struct spec *spec, struct error *err)
{
    const char *known[MAX_KEYS + 1] = {};
    size_t count = add_keys(known, 0, shared_keys);
    for (const struct view_kind *const *kind = view_kinds; *kind; kind++) {
        count = add_keys(known, count, (const char *const[]){(*kind)->name, nullptr});
        json_t *body = json_object_get(spec->json, (*kind)->name);
        if (!body)
            continue;
        if (spec->kind) {
            error_set(err, EINVAL, "a spec has one kind, but this has '%s' and '%s'", spec->kind->name, (*kind)->name);
            return error_hint(err, "make one view for each, and build the second on the first");
        }
        spec->kind = *kind;
        spec->body = body;
        count = add_keys(known, count, (*kind)->more_keys);
    }
    if (options_check(spec->json, known, "the spec", err) < 0)
        return -1;
    return spec->kind ? 0 : error_set(err, EINVAL, "the spec needs a kind, such as join, sort, dedup, merge or sql");
}

char *spec_job_name(const char *written)
{
    const char *extension = output_extension(written);
    return strndup(written, extension ? (size_t)(extension - written) : strlen(written));
}

static int check_name(const char *name, const char *written, struct error *err)
{
    if (!*name)
        return error_set(err, EINVAL, "the spec needs a 'name'");
    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, EINVAL, "a name may have at most %d bytes", NAME_MAX_BYTES);
    for (const char *letter = name; *letter; letter++)
        if (*letter == '/' || (unsigned char)*letter < ' ' || *letter == 0x7f)
            return error_set(err, EINVAL, "a name cannot hold a slash or a control character, as '%s' does", written);
    if (!strchr(name, '.'))
        return 0;
    error_set(err, EINVAL, "in the name '%s', a dot may only start the extension of an output format", written);
    return error_hint(err, "use .csv, .tsv, .jsonl, .json, .avro, .seq, .gensort, .csv.gz or .csv.zst");
}

static int take_name(struct spec *spec, struct error *err)
{
    const char *written = "";
    if (options_string(spec->json, "name", &written, err) < 0)
        return -1;
    if (!(spec->name = spec_job_name(written)))
        return error_no_memory(err);
    if (check_name(spec->name, written, err) < 0)
        return -1;
    const char *extension = output_extension(written);
    if (!extension)
        extension = spec->kind->extension ? spec->kind->extension : ".csv";
    /* A kind that acts has no file, and reads `output` itself. */
    bool has_file = !spec->kind->act;
    if (has_file && output_parse(extension, json_object_get(spec->json, "output"), &spec->output, err) < 0)
        return -1;
    if (asprintf(&spec->file, "%s%s", has_file ? spec->name : "", has_file && !spec->output.parts ? extension : "") >=
        0)
        return 0;
    spec->file = nullptr;
    return error_no_memory(err);
}

int spec_parse(struct spec *spec, json_t *json, struct error *err)
{
    *spec = (struct spec){.json = json_incref(json)};
    int64_t limit = -1;
    int skips = 0, on_spark = 0;
    if (find_kind(spec, err) < 0 || take_name(spec, err) < 0 ||
        options_integer(json, "limit", 0, INT64_MAX, &limit, err) < 0 ||
        options_choice(json, "on_error", (const char *const[]){"fail", "skip", nullptr}, &skips, err) < 0 ||
        options_choice(json, "engine", (const char *const[]){"local", "spark", nullptr}, &on_spark, err) < 0)
        return -1;
    if (on_spark && (spec->kind->act || spec->kind->refreshed))
        return error_set(err, EINVAL, "an %s cannot run on spark: it moves rows through this machine",
                         spec->kind->name);
    spec->on_spark = on_spark;
    spec->limit = (uint64_t)limit;
    spec->skips = skips;
    return expect_check_keys(spec, err);
}

void spec_release(struct spec *spec)
{
    json_decref(spec->json);
    free(spec->name);
    free(spec->file);
}

bool spec_is_plain_csv(const struct spec *spec)
{
    const struct output_options *output = &spec->output;
    json_t *options = json_object_get(spec->json, "output");
    return output->extension && !strcmp(output->extension, ".csv") && output->header != HEADER_EACH &&
           json_object_size(options) == (size_t)(json_object_get(options, "header") != nullptr) + (output->parts > 0);
}
