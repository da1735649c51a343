/* The list of writers, and the choice of one by a view's extension and `output`. */
#include "engine/output/writer.h"

#include <stdio.h>
#include <strings.h>

#include "engine/base/options.h"
#include "engine/output/transcoder.h"

#define MAX_PARTS 100000 /* part-00000 to part-99999 */
#define MAX_OPTIONS 8

extern const struct writer csv_writer, tsv_writer, jsonl_writer, ndjson_writer, json_writer, avro_writer,
    sequencefile_writer, gensort_writer;

static const struct writer *const writers[] = {
    &csv_writer,  &tsv_writer,  &jsonl_writer,        &ndjson_writer,
    &json_writer, &avro_writer, &sequencefile_writer, &gensort_writer,
};

static const struct compression {
    const char *extension;
    enum block_codec codec;
} compressions[] = {{"", BLOCK_STORED}, {".gz", BLOCK_GZIP}, {".zst", BLOCK_ZSTD}};

enum use writer_use_numbers(const struct type *type)
{
    if (type->clashing)
        return USE_TEXT;
    return type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER ? USE_VALUE : USE_EQUALITY;
}

/* Fills in the writer and compression if this is the whole of an output extension. */
static bool choose_writer(const char *extension, struct output_options *out)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        size_t length = strlen(writers[i]->extension);
        if (strncasecmp(extension, writers[i]->extension, length) != 0)
            continue;
        for (size_t n = 0; n < (writers[i]->text ? COUNT_OF(compressions) : 1); n++) {
            if (strcasecmp(extension + length, compressions[n].extension) != 0)
                continue;
            *out = (struct output_options){.writer = writers[i],
                                           .extension = extension,
                                           .compression = n ? compressions[n].extension + 1 : nullptr,
                                           .codec = compressions[n].codec,
                                           .delimiter = writers[i]->delimiter};
            return true;
        }
    }
    return false;
}

const char *output_extension_at(size_t index)
{
    return index < COUNT_OF(writers) ? writers[index]->extension : nullptr;
}

const char *output_extension(const char *name)
{
    const char *dot = strchr(name, '.');
    while (dot && !choose_writer(dot, &(struct output_options){}))
        dot = strchr(dot + 1, '.');
    return dot;
}

static int check_keys(const json_t *output, const struct writer *writer, struct error *err)
{
    const char *known[MAX_OPTIONS + 2] = {"parts"};
    for (size_t i = 0; writer->options && i < MAX_OPTIONS && writer->options[i]; i++)
        known[i + 1] = writer->options[i];
    char where[64];
    snprintf(where, sizeof where, "the output of a %s view", writer->extension);
    return options_check(output, known, where, err);
}

static int parse_header(const json_t *header, struct output_options *out, struct error *err)
{
    if (json_is_boolean(header))
        out->header = json_is_true(header) ? HEADER_FIRST : HEADER_NONE;
    else if (json_is_string(header) && strcmp(json_string_value(header), "each") == 0)
        out->header = HEADER_EACH;
    else if (header)
        return error_set(err, EINVAL, "the output's 'header' must be true, false or \"each\"");
    return 0;
}

static int parse_text_options(const json_t *output, struct output_options *out, struct error *err)
{
    if (options_string(output, "delimiter", &out->delimiter, err) < 0 ||
        options_string(output, "encoding", &out->encoding, err) < 0 ||
        options_bool(output, "excel", &out->excel, err) < 0)
        return -1;
    out->crlf = out->excel;
    if (options_bool(output, "crlf", &out->crlf, err) < 0 ||
        parse_header(json_object_get(output, "header"), out, err) < 0)
        return -1;
    if (out->delimiter && (!out->delimiter[0] || strpbrk(out->delimiter, "\"\r\n")))
        return error_set(err, EINVAL, "the output's 'delimiter' cannot be empty, or hold a quote or a line end");
    if (out->encoding && (strcasecmp(out->encoding, "utf-8") == 0 || strcasecmp(out->encoding, "utf8") == 0))
        out->encoding = nullptr;
    return out->encoding ? transcoder_check(out->encoding, err) : 0;
}

int output_parse(const char *extension, const json_t *output, struct output_options *out, struct error *err)
{
    if (!choose_writer(extension ? extension : ".csv", out))
        return error_set(err, EINVAL, "'%s' is not an output format", extension);
    if (!output)
        return 0;
    int64_t parts = 0;
    int codec = -1;
    if (check_keys(output, out->writer, err) < 0 || parse_text_options(output, out, err) < 0 ||
        options_integer(output, "parts", 1, MAX_PARTS, &parts, err) < 0 ||
        options_choice(output, "codec", out->writer->codec_names, &codec, err) < 0)
        return -1;
    out->parts = (uint32_t)parts;
    if (codec >= 0)
        out->codec = out->writer->codecs[codec];
    return 0;
}
