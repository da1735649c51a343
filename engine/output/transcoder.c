#include "engine/output/transcoder.h"

#include <utf8proc.h>

#define MARK "\ufeff"
#define MARK_SIZE 3
#define FAILED ((size_t)-1)

/* Returns the bytes written, or FAILED. */
static size_t convert_short(iconv_t descriptor, const char *text, char *to, size_t room)
{
    char *from = (char *)text, *end = to;
    size_t left = strlen(text);
    return iconv(descriptor, &from, &left, &end, &room) == 0 ? (size_t)(end - to) : FAILED;
}

/* An encoding such as UTF-16 puts a mark before the first thing that it converts. Draw that out here, so that it does
 * not come before each worker's first chunk. */
static int transcoder_open(struct transcoder *transcoder, struct error *err)
{
    /* A suffix such as //TRANSLIT would change values, and no name at all means the locale's encoding. */
    bool named = transcoder->encoding[0] && !strchr(transcoder->encoding, '/');
    iconv_t descriptor = named ? iconv_open(transcoder->encoding, "UTF-8") : nullptr;
    if (descriptor && (intptr_t)descriptor != -1) {
        char second[sizeof transcoder->mark];
        size_t marked = convert_short(descriptor, "\n", transcoder->mark, sizeof transcoder->mark);
        size_t bare = convert_short(descriptor, "\n", second, sizeof second);
        if (marked != FAILED && bare <= marked) {
            transcoder->descriptor = descriptor;
            transcoder->mark_size = marked - bare;
            return 0;
        }
        iconv_close(descriptor);
    }
    error_format(err, EINVAL, "unknown output encoding '%s'", transcoder->encoding);
    return error_hint(err, "`iconv -l` lists the names, such as windows-1252 and utf-16");
}

int transcoder_check(const char *encoding, struct error *err)
{
    struct transcoder transcoder = {.encoding = encoding};
    int status = transcoder_open(&transcoder, err);
    transcoder_release(&transcoder);
    return status;
}

static int refuse(const struct transcoder *transcoder, const char *at, size_t left, struct error *err)
{
    int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, (utf8proc_ssize_t)left, &point);
    if (size > 0)
        error_format(err, EILSEQ, "the output encoding %s has no character '%.*s' (U+%04X)", transcoder->encoding,
                     (int)size, at, (unsigned)point);
    else
        error_format(err, EILSEQ, "a value cannot be written in the output encoding %s", transcoder->encoding);
    return error_hint(err, "choose another `encoding`, or leave it out to write UTF-8");
}

static int start_file(struct transcoder *transcoder, struct span *text, struct error *err)
{
    struct buffer *bytes = &transcoder->bytes;
    if (buffer_reserve(bytes, transcoder->account, sizeof transcoder->mark, err) < 0)
        return -1;
    memcpy(bytes->data, transcoder->mark, bytes->size = transcoder->mark_size);
    if (text->size < MARK_SIZE || memcmp(text->data, MARK, MARK_SIZE) != 0)
        return 0;
    *text = (struct span){text->data + MARK_SIZE, text->size - MARK_SIZE};
    size_t size =
        bytes->size ? FAILED : convert_short(transcoder->descriptor, MARK, bytes->data, sizeof transcoder->mark);
    bytes->size += size == FAILED ? 0 : size;
    return 0;
}

int transcoder_convert(struct transcoder *transcoder, struct span *text, bool starts_file, struct error *err)
{
    struct buffer *bytes = &transcoder->bytes;
    bytes->size = 0;
    if ((!transcoder->descriptor && transcoder_open(transcoder, err) < 0) ||
        (starts_file && start_file(transcoder, text, err) < 0))
        return -1;
    char *from = (char *)text->data;
    for (size_t left = text->size; left;) {
        if (buffer_reserve(bytes, transcoder->account, 2 * left + 16, err) < 0)
            return -1;
        char *to = bytes->data + bytes->size;
        size_t room = bytes->capacity - bytes->size;
        size_t lossy = iconv(transcoder->descriptor, &from, &left, &to, &room);
        if (lossy && (lossy != FAILED || errno != E2BIG))
            return refuse(transcoder, from, left, err);
        bytes->size = (size_t)(to - bytes->data);
    }
    *text = (struct span){bytes->data, bytes->size};
    return 0;
}

void transcoder_release(struct transcoder *transcoder)
{
    if (transcoder->descriptor)
        iconv_close(transcoder->descriptor);
    transcoder->descriptor = nullptr;
    buffer_release(&transcoder->bytes);
}
