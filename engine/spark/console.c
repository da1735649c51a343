#include "engine/spark/console.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/spark/translate/script.h"

/* What follows the first `mark`, or nullptr. */
static const char *after(const char *line, const char *mark)
{
    const char *found = strstr(line, mark);
    return found ? found + strlen(mark) : nullptr;
}

/* [Stage 3:=====>      (2 + 1) / 8] */
static bool read_progress(struct console *console, const char *line)
{
    const char *stage = after(line, "[Stage "), *done = stage ? after(stage, "(") : nullptr,
               *all = done ? after(done, "/ ") : nullptr;
    if (!all)
        return false;
    unsigned number = (unsigned)strtoul(stage, nullptr, 10);
    unsigned long finished = strtoul(done, nullptr, 10), tasks = strtoul(all, nullptr, 10);
    console->stages_seen += !console->stages_seen || number != console->stage;
    console->stage = number;
    console->stages_done = console->stages_seen - 1 + (double)finished / (double)MAX(tasks, 1);
    snprintf(console->remote.activity, sizeof console->remote.activity, "stage %u: %lu of %lu tasks done", number,
             finished, tasks);
    return true;
}

static void offer_cause(struct console *console, enum cause_weight weight, const char *text)
{
    if (!text || !*text || weight < console->weight)
        return;
    const char *end = strstr(text, " SQLSTATE: ");
    console->weight = weight;
    snprintf(console->cause, sizeof console->cause, "%.*s", (int)(end ? (size_t)(end - text) : strlen(text)), text);
}

static void read_line(struct console *console, const char *line)
{
    struct run_remote *remote = &console->remote;
    const char *id = after(line, ", Application Id: ");
    if (*line == '\t' || *line == ' ' || read_progress(console, line))
        return;
    if (id && !remote->application[0]) {
        snprintf(remote->application, sizeof remote->application, "%s", id);
        snprintf(remote->activity, sizeof remote->activity, "planning");
    }
    if (strstr(line, "Initial job has not accepted any resources"))
        snprintf(remote->activity, sizeof remote->activity, "waiting for the cluster to have free workers");
    /* A failed task is a warning until its last retry. */
    if (strstr(line, " WARN ") || strstr(line, " INFO "))
        return;
    offer_cause(console, CAUSE_RAISED, after(line, "[USER_RAISED_EXCEPTION] " SCRIPT_RAISED));
    offer_cause(console, CAUSE_ABORT, after(line, "most recent failure: "));
    offer_cause(console, CAUSE_ABORT, after(line, "Application has been killed. Reason: "));
    offer_cause(console, CAUSE_ROOT, after(line, "Caused by: "));
    offer_cause(console,
                *line == '[' || strstr(line, "Exception") || strcasestr(line, "error") ? CAUSE_ERROR : CAUSE_ANY_LINE,
                line);
}

void console_read(struct console *console, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool ends = byte == '\n' || byte == '\r';
        if (!ends && console->size + 1 < sizeof console->line)
            console->line[console->size++] = byte;
        console->line[console->size] = '\0';
        if (ends) {
            read_line(console, console->line);
            console->size = 0;
        } else if (byte == ']') { /* the bar is ended only by the next one */
            read_progress(console, console->line);
        }
    }
}
