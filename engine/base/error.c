#include "engine/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/options.h"

static void error_start(struct error *err, int code, const char *fmt, va_list arguments)
{
    char message[sizeof err->message]; /* the arguments may point into *err */
    vsnprintf(message, sizeof message, fmt, arguments);
    strcpy(err->message, message);
    err->code = code ? code : EIO;
    err->hint[0] = err->file[0] = '\0';
    err->line = err->column = 0;
}

static void append(char *text, size_t capacity, const char *more)
{
    strncat(text, more, capacity - strlen(text) - 1);
}

void error_format(struct error *err, int code, const char *fmt, ...)
{
    va_list arguments;
    va_start(arguments, fmt);
    error_start(err, code, fmt, arguments);
    va_end(arguments);
}

void error_format_errno(struct error *err, const char *fmt, ...)
{
    int code = errno;
    char reason[128];
    va_list arguments;
    va_start(arguments, fmt);
    error_start(err, code, fmt, arguments);
    va_end(arguments);
    append(err->message, sizeof err->message, ": ");
    append(err->message, sizeof err->message, strerror_r(code, reason, sizeof reason));
}

int error_locate(struct error *err, const char *file, uint64_t line, uint64_t column)
{
    if (file != err->file)
        snprintf(err->file, sizeof err->file, "%s", file ? file : "");
    err->line = line;
    err->column = column;
    return -1;
}

int error_hint(struct error *err, const char *fmt, ...)
{
    va_list arguments;
    va_start(arguments, fmt);
    vsnprintf(err->hint, sizeof err->hint, fmt, arguments);
    va_end(arguments);
    return -1;
}

int error_prefix(struct error *err, const char *fmt, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, fmt);
    vsnprintf(message, sizeof message, fmt, arguments);
    va_end(arguments);
    append(message, sizeof message, err->message);
    strcpy(err->message, message);
    return -1;
}

json_t *error_to_json(const struct error *err)
{
    json_t *object = json_pack("{s:o}", "message", json_text(span_of(err->message)));
    if (err->file[0])
        json_object_set_new(object, "file", json_text(span_of(err->file)));
    if (err->line)
        json_object_set_new(object, "line", json_integer((json_int_t)err->line));
    if (err->column)
        json_object_set_new(object, "column", json_integer((json_int_t)err->column));
    if (err->hint[0])
        json_object_set_new(object, "hint", json_text(span_of(err->hint)));
    return object;
}
