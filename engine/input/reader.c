/* The table of readers, and the choice of one for a file by its options, name and first bytes. */
#include "engine/input/reader.h"

#include <strings.h>

#include "engine/base/options.h"

extern const struct reader avro_reader, sequencefile_reader, jsonl_reader, json_reader, sqlite_reader, gensort_reader,
    amazon_reader, csv_reader, lines_reader, fixed_reader;

/* A gensort file may start with any bytes, so it comes first. A file that none recognises is delimited text. */
static const struct reader *const readers[] = {
    &gensort_reader, &avro_reader,   &sequencefile_reader, &sqlite_reader, &jsonl_reader,
    &json_reader,    &amazon_reader, &lines_reader,        &fixed_reader,  &csv_reader,
};

#define LONGEST_MAGIC 10 /* what it takes to know every compressed format by its first bytes */

static const char COMPRESSION_EXTENSIONS[] = "gz gzip zst zstd bz2 xz lz4";
static const char NEUTRAL_EXTENSIONS[] = "txt dat"; /* they say nothing of the format */

/* The length of a name without its last extension if that is in the list, else `length`. */
static size_t strip_extension(const char *name, size_t length, const char *list)
{
    while (list && *list) {
        size_t size = strcspn(list, " ");
        if (length > size + 1 && name[length - size - 1] == '.' && strncasecmp(name + length - size, list, size) == 0)
            return length - size - 1;
        list += size + (list[size] == ' ');
    }
    return length;
}

static bool is_named(const struct reader *reader, const char *name)
{
    size_t length = strip_extension(name, strlen(name), COMPRESSION_EXTENSIONS);
    return strip_extension(name, length, reader->extensions) < length;
}

size_t table_stem_length(const char *file_name)
{
    size_t length = strip_extension(file_name, strlen(file_name), COMPRESSION_EXTENSIONS);
    size_t stem = strip_extension(file_name, length, NEUTRAL_EXTENSIONS);
    for (size_t i = 0; i < COUNT_OF(readers) && stem == length; i++)
        stem = strip_extension(file_name, length, readers[i]->extensions);
    return stem;
}

const char *table_format_at(size_t index)
{
    return index < COUNT_OF(readers) ? readers[index]->name : nullptr;
}

const struct reader *reader_find(const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcmp(readers[i]->name, name) == 0)
            return readers[i];
        nearest_offer(&nearest, readers[i]->name);
    }
    error_format(err, EINVAL, "unknown format '%s'", name);
    nearest_hint(&nearest, err);
    return nullptr;
}

/* Sets *found to the first text, or binary, reader that knows the file, if there is one. */
static int recognise(struct source *source, bool text, const struct reader **found, struct error *err)
{
    struct span head;
    if (source_peek(source, READER_HEAD_BYTES, &head, err) < 0)
        return -1;
    head.size = MIN(head.size, READER_HEAD_BYTES);
    for (size_t i = 0; i < COUNT_OF(readers) && !*found; i++) {
        const struct reader *reader = readers[i];
        bool named = is_named(reader, source->part->name);
        if (reader->text == text && (reader->recognise ? reader->recognise(head, named) : named))
            *found = reader;
    }
    return 0;
}

static const struct reader *named_format(const char *name, const struct reader *given)
{
    for (size_t i = 0; i < COUNT_OF(readers) && !given; i++)
        if (is_named(readers[i], name))
            given = readers[i];
    return given;
}

bool reader_may_hold_tables(const char *file_name, const struct read_options *options)
{
    const struct reader *format = named_format(file_name, options->format);
    return !format || format->list_tables;
}

static bool is_named_compressed(const char *name)
{
    return strip_extension(name, strlen(name), COMPRESSION_EXTENSIONS) < strlen(name);
}

/* A binary format may start with any bytes, those of a codec too, so only its name can say that it is compressed. */
static bool may_be_compressed(const char *name, const struct reader *format)
{
    if (is_named_compressed(name))
        return true;
    format = named_format(name, format);
    return !format || format->text;
}

const struct reader *reader_choose(struct source *source, const struct part *part, const struct read_options *options,
                                   struct run *run, struct error *err)
{
    const struct reader *reader = options->format;
    if (source_open(source, part, run, may_be_compressed(part->name, reader), err) < 0)
        return nullptr;
    if (!source->compression && source->size < LONGEST_MAGIC && is_named_compressed(part->name)) {
        error_format(err, EBADMSG, "the file is cut off: it is too short to be compressed data");
        return nullptr;
    }
    if (!reader && recognise(source, false, &reader, err) < 0)
        return nullptr;
    if (reader && !reader->text)
        return reader;
    if (source_decode_text(source, options->encoding, err) < 0)
        return nullptr;
    if (!reader && !options->delimiter && !is_named(&csv_reader, part->name) &&
        recognise(source, true, &reader, err) < 0)
        return nullptr;
    return reader ? reader : &csv_reader;
}
