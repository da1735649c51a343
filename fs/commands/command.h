/* What the commands share: their arguments, exit statuses and messages. */
#ifndef ROWFS_COMMAND_H
#define ROWFS_COMMAND_H
#include "mountconf/mountconf.h"

#define EXIT_USAGE 2

struct arguments {
    const char *words[2]; /* the positional ones; nullptr where left out */
    struct mountconf_flags settings;
    char *fuse_options; /* every -o, joined by commas; or nullptr */
    bool foreground, wait, check, watch, json;
};

/* Each returns the exit status. */
int cmd_mount(const struct arguments *arguments);
int cmd_unmount(const struct arguments *arguments);
int cmd_submit(const struct arguments *arguments);
int cmd_status(const struct arguments *arguments);
int cmd_run(const struct arguments *arguments);

/* Print "rowfs: FILE, line N: message" and the hint on stderr, and return EXIT_FAILURE. */
int command_fail(const struct error *err);
int command_fail_json(const char *job, const json_t *error);

/* Loads SOURCE, or says what is wrong. Returns the exit status. */
int command_load_conf(struct mountconf *conf, const char *source, const struct mountconf_flags *settings);
/* SPEC as the user gave it: its text, @FILE, or stdin if nullptr or "-". The caller frees out->data. */
int command_read_spec(const char *spec, struct span *out, struct error *err);
/* Reads to the end. The caller frees out->data, which has a NUL after it. */
int command_read_all(int fd, const char *name, struct span *out, struct error *err);
/* Opens a mount's control file, and fails if MOUNTPOINT is not a live rowfs mount. */
int command_open_control(const char *mountpoint, int flags, struct error *err);
/* jobs/NAME/status.json, or nullptr. */
json_t *command_job_status(const char *mountpoint, const char *name, struct error *err);
bool command_state_is(const json_t *status, const char *state);
/* Runs fusermount3, which prints its own complaints. */
int command_fusermount(const char *flags, const char *mountpoint, struct error *err);
#endif
