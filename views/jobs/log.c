/* One buffer of a fixed size. When it is full, the older half of its lines goes. */
#include "views/jobs/log.h"

#include <stdlib.h>
#include <time.h>

#include "engine/base/span.h"

#define CAPACITY (256 * KIB)

static char *format_line(const char *name, json_t *status)
{
    static const char *const copied[] = {"state", "rows_in", "rows_out", "bytes", "seconds", "error"};
    char when[32];
    struct tm parts;
    strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(nullptr)}, &parts));
    json_t *line = json_pack("{ssss}", "time", when, "name", name);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_object_set(line, copied[i], json_object_get(status, copied[i]));
    char *text = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(line);
    return text;
}

void log_add(struct log *log, const char *name, json_t *status)
{
    char *line = format_line(name, status);
    if (!line)
        return;
    size_t length = strlen(line) + 1; /* an error's fields are bounded, so it is far below half the capacity */
    line[length - 1] = '\n';
    pthread_mutex_lock(&log->lock);
    if (log->text || (log->text = malloc(CAPACITY))) {
        if (log->size + length > CAPACITY) {
            const char *kept = (char *)rawmemchr(log->text + CAPACITY / 2, '\n') + 1;
            log->size -= kept - log->text;
            memmove(log->text, kept, log->size);
        }
        memcpy(log->text + log->size, line, length);
        log->size += length;
    }
    pthread_mutex_unlock(&log->lock);
    free(line);
}

char *log_text(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    char *text = strndup(log->text ? log->text : "", log->size);
    pthread_mutex_unlock(&log->lock);
    return text;
}

void log_release(struct log *log)
{
    free(log->text);
}
