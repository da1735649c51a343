/* Figures as people read them, and the progress bar. */
#ifndef ROWFS_DISPLAY_H
#define ROWFS_DISPLAY_H
#include <jansson.h>

struct figure {
    char text[32];
};

struct figure display_count(double count);     /* 1,234,567 */
struct figure display_bytes(double bytes);     /* 1.2 MB */
struct figure display_seconds(double seconds); /* 0.04 s, 2m 05s */

/* A number in a job's status, or 0. */
double display_field(const json_t *status, const char *key);
/* Draws a running job over the current line of stderr, which is a terminal. */
void display_progress(const char *name, const json_t *status, double elapsed);
void display_clear_progress();
#endif
