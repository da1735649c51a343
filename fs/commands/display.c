#include "fs/commands/display.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "engine/base/span.h"

#define CLEAR_LINE "\r\033[K"
#define ALL_READ 0.99 /* the most that a running job reports */

struct figure display_count(double count)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%.0f", MIN(count, 1e19));
    struct figure figure = {};
    for (int from = 0, to = 0; from < size; from++) {
        if (from && (size - from) % 3 == 0)
            figure.text[to++] = ',';
        figure.text[to++] = digits[from];
    }
    return figure;
}

struct figure display_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return figure;
}

struct figure display_seconds(double seconds)
{
    struct figure figure;
    unsigned whole = (unsigned)MIN(seconds, 1e9);
    if (whole >= 3600)
        snprintf(figure.text, sizeof figure.text, "%uh %02um", whole / 3600, whole / 60 % 60);
    else if (whole >= 60)
        snprintf(figure.text, sizeof figure.text, "%um %02us", whole / 60, whole % 60);
    else
        snprintf(figure.text, sizeof figure.text, "%.*f s", whole >= 10 ? 0 : 2, seconds);
    return figure;
}

double display_field(const json_t *status, const char *key)
{
    return json_number_value(json_object_get(status, key));
}

void display_progress(const char *name, const json_t *status, double elapsed)
{
    static const char full[] = "##############################", empty[] = "------------------------------";
    double progress = MIN(display_field(status, "progress"), 1);
    struct winsize window;
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    int width = columns < 80 ? 10 : (int)strlen(full), filled = (int)(progress * width);
    char line[256];
    size_t size =
        (size_t)snprintf(line, sizeof line, "%.20s [%.*s%.*s] %3.0f%%  %s rows/s", name, filled, full, width - filled,
                         empty, progress * 100, display_count(display_field(status, "rows_in") / elapsed).text);
    /* Progress is that of reading, so it cannot tell how long a sort or a spill will take after that. */
    if (progress >= ALL_READ)
        snprintf(line + size, sizeof line - size, "  finishing, after %s", display_seconds(elapsed).text);
    else if (progress > 0.01)
        snprintf(line + size, sizeof line - size, "  %s left", display_seconds(elapsed / progress - elapsed).text);
    fprintf(stderr, CLEAR_LINE "%.*s", columns - 1, line);
}

void display_clear_progress()
{
    fputs(CLEAR_LINE, stderr);
}
