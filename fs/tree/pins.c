#include "fs/tree/pins.h"

#include <pthread.h>
#include <stdlib.h>

#include "views/clock.h"

/* A retry comes at once, unless the caller was killed first. */
#define PIN_LIFE (10 * SECOND)

struct pin {
    struct pin *next;
    pid_t thread;
    int64_t expires;
    struct result *result;
    char path[];
};

struct pins {
    pthread_mutex_t lock; /* guards list */
    struct pin *list;     /* newest first */
};

static void remove_pin(struct pin **link)
{
    struct pin *pin = *link;
    *link = pin->next;
    result_release(pin->result);
    free(pin);
}

struct pins *pins_new()
{
    struct pins *pins = malloc(sizeof *pins);
    if (pins)
        *pins = (struct pins){PTHREAD_MUTEX_INITIALIZER, nullptr};
    return pins;
}

void pins_free(struct pins *pins)
{
    while (pins && pins->list)
        remove_pin(&pins->list);
    free(pins);
}

bool pin_add(struct pins *pins, pid_t thread, const char *path, struct result *result)
{
    struct pin *pin = malloc(sizeof *pin + strlen(path) + 1);
    if (!pin)
        return false;
    pthread_mutex_lock(&pins->lock);
    *pin = (struct pin){pins->list, thread, clock_now(CLOCK_MONOTONIC) + PIN_LIFE, result_hold(result)};
    strcpy(pin->path, path);
    pins->list = pin;
    pthread_mutex_unlock(&pins->lock);
    return true;
}

struct result *pin_find(struct pins *pins, pid_t thread, const char *path, bool unpin)
{
    struct result *found = nullptr;
    int64_t now = clock_now(CLOCK_MONOTONIC);
    pthread_mutex_lock(&pins->lock);
    for (struct pin **link = &pins->list; *link;) {
        const struct pin *pin = *link;
        bool expired = pin->expires < now;
        bool matches = !expired && !found && pin->thread == thread && strcmp(pin->path, path) == 0;
        if (matches)
            found = result_hold(pin->result);
        if (expired || (matches && unpin))
            remove_pin(link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&pins->lock);
    return found;
}

void pins_abandon(struct pins *pins, pid_t thread, const char *path)
{
    size_t length = strlen(path);
    pthread_mutex_lock(&pins->lock);
    for (struct pin **link = &pins->list; *link;) {
        const struct pin *pin = *link;
        if (pin->thread == thread && strncmp(pin->path, path, length) == 0 && strchr("/", pin->path[length]))
            remove_pin(link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&pins->lock);
}
