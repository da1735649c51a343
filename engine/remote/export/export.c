#include "engine/remote/export/export.h"

#include <ctype.h>

#include "engine/base/options.h"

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
    bool keyed = json_object_get(export->body, "key") != NULL;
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
    return exporters[export->connection->kind]->send(export, err);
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
