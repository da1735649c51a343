#include "engine/remote/export/export.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/file.h"
#include "engine/base/options.h"
#include "engine/remote/wait.h"

#define CLAIMS_FILE "exports.lock"
#define CLAIM_PAUSE_MS 10

/* The only list of exporters. A connection whose connector was left out of the build does not get this far. */
static const struct exporter *const exporters[] = {
    [CONNECTION_DATABASE] = &table_exporter,
    [CONNECTION_FILES] = &file_exporter,
    [CONNECTION_HIVE] = &hive_exporter,
    [CONNECTION_ORACLE] = &oracle_exporter,
#ifdef ROWFS_WITH_libcurl
    [CONNECTION_SALESFORCE] = &salesforce_exporter,
#endif
};

int export_parse(struct export *export, struct error *err)
{
    const struct exporter *exporter = exporters[export->connection->kind];
    const char *where = pad_printf(export->pad, "an export to '%s'", export->connection->name);
    int mode = MODE_CREATE;
    if (options_check(export->body, exporter->keys, where, err) < 0 ||
        options_choice(export->body, "mode", exporter->modes, &mode, err) < 0)
        return -1;
    export->mode = (enum export_mode)mode;
    bool keyed = json_object_get(export->body, "key") != nullptr;
    if (mode == MODE_UPSERT && !keyed)
        return error_set(err, EINVAL, "the mode 'upsert' needs a 'key'");
    if (mode < MODE_UPSERT && keyed)
        return error_set(err, EINVAL, "'key' is for the mode 'upsert'");
    if (export->output && exporter != &file_exporter)
        return error_set(err, EINVAL, "'output' is for files, and the connection '%s' takes rows",
                         export->connection->name);
    return 0;
}

int export_check(struct export *export, struct error *err)
{
    return exporters[export->connection->kind]->check(export, err) < 0 ? -1 : pad_check(export->pad, err);
}

int export_send(struct export *export, struct error *err)
{
    if (connection_unlock(export->connection, export->arena, err) < 0 ||
        (export->via && connection_unlock(export->via, export->arena, err) < 0))
        return -1;
    export->claim = -1;
    int status = exporters[export->connection->kind]->send(export, err);
    if (export->claim >= 0)
        close(export->claim);
    return status;
}

/* Each target has one byte of the file, which stays empty. */
int export_claim(struct export *export, const char *target, struct error *err)
{
    const struct connection *connection = export->connection;
    const char *dir = export->run->control->spill_dir, *path = pad_printf(export->pad, "%s/" CLAIMS_FILE, dir);
    const char *place = pad_printf(export->pad, "%s/%s/%s", connection->host, connection->path, target);
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(XXH3_64bits(place, strlen(place)) >> 2), .l_len = 1};
    if (pad_check(export->pad, err) < 0 || file_make_dirs(dir, err) < 0)
        return -1;
    if ((export->claim = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_errno(err, "cannot open '%s'", path);
    while (fcntl(export->claim, F_OFD_SETLK, &byte) < 0) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock '%s'", path);
        if (wait_pause(export->run, CLAIM_PAUSE_MS, err) < 0)
            return -1;
    }
    return 0;
}

bool key_has_column(const struct key *key, uint32_t column)
{
    for (uint32_t i = 0; i < key->count; i++)
        if (key->parts[i].column == column)
            return true;
    return false;
}

bool is_plain_name(const char *name, const char *also)
{
    const char *end = name;
    while (*end && (isalnum((unsigned char)*end) || strchr(also, *end)))
        end++;
    return end > name && !*end;
}

int export_refuse_existing(const char *what, const char *name, struct error *err)
{
    error_set(err, EEXIST, "the %s '%s' already exists", what, name);
    return error_hint(err, "say what to do with it by \"mode\", such as \"replace\"");
}
