/* The control file: each writer's statements go to the workspace, and their outcomes into one shared record.
 * Calls that can fail return 0 or an errno value. */
#ifndef ROWFS_CONTROL_H
#define ROWFS_CONTROL_H
#include <sys/ioctl.h>

#include "views/workspace.h"

/* Requests on an open control file, which the commands use. After the first two, reading the descriptor ends its
 * input and gives its own outcomes alone; after the second, its statements are only tried. */
#define CONTROL_IOCTL_PRIVATE _IO('r', 0xa0)
#define CONTROL_IOCTL_CHECK _IO('r', 0xa1)
#define CONTROL_IOCTL_DAEMON_PID _IO('r', 0xa2) /* the call returns it */

void outcome_release(struct outcome *outcome);

struct control;
struct control *control_new(struct workspace *workspace);
void control_free(struct control *control);
/* The latest outcomes, one JSON line each, for the caller to free. */
char *control_text(struct control *control);

struct control_writer;
struct control_writer *control_open(struct control *control);
int control_make_private(struct control_writer *writer, bool check);
int control_write(struct control_writer *writer, struct span data, uint64_t offset);
/* Some copy of the descriptor was closed. SQL that lacks its ';' is taken, until the writer goes on.
 * Fails if the statement under way is bad as it stands. */
int control_flush(struct control_writer *writer);
/* What a read of this descriptor gives, for the caller to free. */
char *control_read(struct control_writer *writer);
/* The last close. */
void control_close(struct control_writer *writer);
#endif
