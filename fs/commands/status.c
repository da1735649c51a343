/* rowfs status: the jobs' status files, as a table or as JSON. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/options.h"
#include "fs/commands/command.h"
#include "fs/commands/display.h"

#define WATCH_MICROS 500000
#define CLEAR_SCREEN "\033[H\033[J"
#define ROW_FORMAT "%-*s  %-12s  %13s  %13s  %9s  %8s\n"

static int is_job(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int add_status(json_t *statuses, const char *mountpoint, const char *name, struct error *err)
{
    json_t *status = command_job_status(mountpoint, name, err);
    if (!status)
        return -1;
    json_t *named = json_pack("{s:s}", "name", name);
    json_object_update_new(named, status);
    return json_array_append_new(statuses, named) < 0 ? error_no_memory(err) : 0;
}

/* The statuses of one job or of all, each with its name. */
static json_t *collect(const char *mountpoint, const char *name, struct error *err)
{
    char path[PATH_MAX];
    struct dirent **jobs;
    snprintf(path, sizeof path, "%s/jobs", mountpoint);
    int count = scandir(path, &jobs, is_job, versionsort);
    if (count < 0) {
        if (errno == ENOENT)
            error_set(err, ENOENT, "'%s' is not a rowfs mount", mountpoint);
        else
            error_errno(err, "cannot read '%s'", path);
        return nullptr;
    }
    json_t *statuses = json_array();
    struct nearest nearest = {.typed = name};
    for (int i = 0; i < count; i++) {
        if (name)
            nearest_offer(&nearest, jobs[i]->d_name);
        else /* one that was just dropped, or is another user's, is left out */
            add_status(statuses, mountpoint, jobs[i]->d_name, err);
    }
    if (name && add_status(statuses, mountpoint, name, err) < 0) {
        if (err->code == ENOENT)
            nearest_hint(&nearest, err);
        json_decref(statuses);
        statuses = nullptr;
    }
    while (count--)
        free(jobs[count]);
    free(jobs);
    return statuses;
}

static const char *name_of(const json_t *status)
{
    return json_string_value(json_object_get(status, "name"));
}

static void print_row(const json_t *status, int name_width)
{
    char state[32];
    snprintf(state, sizeof state, "%s", json_string_value(json_object_get(status, "state")));
    if (json_object_get(status, "waiting_for"))
        snprintf(state, sizeof state, "waiting");
    else if (command_state_is(status, "running"))
        snprintf(state, sizeof state, "running %.0f%%", display_field(status, "progress") * 100);
    const struct figure none = {"-"};
    bool begun = !command_state_is(status, "defined") && !command_state_is(status, "failed");
    bool ended = begun && !command_state_is(status, "running");
    printf(ROW_FORMAT, name_width, name_of(status), state,
           (begun ? display_count(display_field(status, "rows_in")) : none).text,
           (ended ? display_count(display_field(status, "rows_out")) : none).text,
           (ended ? display_bytes(display_field(status, "bytes")) : none).text,
           (begun ? display_seconds(display_field(status, "seconds")) : none).text);
}

static void print_counters(json_t *counters, const char *group)
{
    const char *key;
    json_t *value;
    json_object_foreach (counters, key, value) {
        if (json_is_object(value))
            print_counters(value, key);
        else if (json_is_number(value))
            printf("  %s%s%s: %s\n", group ? group : "", group ? " " : "", key,
                   display_count(json_number_value(value)).text);
    }
}

static void print_table(const json_t *statuses, bool details)
{
    size_t index, name_width = strlen("NAME");
    json_t *status;
    json_array_foreach (statuses, index, status)
        name_width = MAX(name_width, strlen(name_of(status)));
    printf(ROW_FORMAT, (int)name_width, "NAME", "STATE", "ROWS IN", "ROWS OUT", "SIZE", "TIME");
    json_array_foreach (statuses, index, status) {
        print_row(status, (int)name_width);
        if (details)
            print_counters(json_object_get(status, "counters"), nullptr);
    }
}

/* Returns the exit status. */
static int show(const struct arguments *arguments, const json_t *statuses)
{
    const char *name = arguments->words[1];
    if (arguments->json) {
        json_dumpf(name ? json_array_get(statuses, 0) : statuses, stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
        putchar('\n');
    } else {
        print_table(statuses, name != nullptr);
    }
    int exit_status = EXIT_SUCCESS;
    size_t index;
    json_t *status;
    json_array_foreach (statuses, index, status)
        if (command_state_is(status, "failed"))
            exit_status =
                arguments->json ? EXIT_FAILURE : command_fail_json(name_of(status), json_object_get(status, "error"));
    return fflush(stdout) == 0 ? exit_status : EXIT_FAILURE;
}

int cmd_status(const struct arguments *arguments)
{
    struct error err;
    json_t *shown = nullptr, *statuses;
    int exit_status = EXIT_SUCCESS;
    while ((statuses = collect(arguments->words[0], arguments->words[1], &err))) {
        if (!json_equal(shown, statuses)) {
            if (arguments->watch && !arguments->json)
                fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : shown ? "\n" : "", stdout);
            exit_status = show(arguments, statuses);
        }
        json_decref(shown);
        shown = statuses;
        if (!arguments->watch)
            break;
        usleep(WATCH_MICROS);
    }
    json_decref(shown);
    return statuses ? exit_status : command_fail(&err);
}
