#include "engine/spark/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/options.h"

static int read_path(json_t *json, const char *key, struct arena *arena, const char *base_dir, const char **out,
                     struct error *err)
{
    const char *path = "";
    if (options_string(json, key, &path, err) < 0)
        return -1;
    if (!*path)
        return error_set(err, EINVAL, "the configuration's 'spark' needs '%s'", key);
    if (!strncmp(path, "file:/", strlen("file:/")))
        path += strlen(strncmp(path, "file:///", strlen("file:///")) ? "file:" : "file://");
    if (strstr(path, "://")) {
        error_set(err, EINVAL, "spark's '%s' must be a directory that rowfs can open, not '%s'", key, path);
        error_hint(err, "mount that storage at the same path on this machine and on every worker");
        return -1;
    }
    *out = arena_printf(arena, err, "%s%s%s", *path == '/' ? "" : base_dir, *path == '/' ? "" : "/", path);
    return *out ? 0 : -1;
}

/* Spark takes a path as a glob and as part of a URI, and the script holds it between quotes. */
static int check_staging(const char *path, struct error *err)
{
    for (const char *letter = path; *letter; letter++)
        if (*letter < ' ' || *letter > '~' || strchr("'\"`\\;$*?[]{}:%#", *letter))
            return error_set(
                err, EINVAL,
                "spark cannot use the staging directory '%s': its path must be ASCII, with none of '\"`\\;$*?[]{}:%%#",
                path);
    return 0;
}

static int check_conf(json_t *conf, struct error *err)
{
    const char *key;
    json_t *value;
    if (conf && !json_is_object(conf))
        return error_set(err, EINVAL, "spark's 'conf' must be an object");
    json_object_foreach (conf, key, value) {
        if (strncmp(key, "spark.", strlen("spark.")) != 0)
            return error_set(err, EINVAL, "spark would ignore '%s' in 'conf', as it does not start with 'spark.'", key);
        if (!json_is_string(value) && !json_is_number(value) && !json_is_boolean(value))
            return error_set(err, EINVAL, "'%s' in spark's 'conf' must be a string, number or boolean", key);
    }
    return 0;
}

int spark_settings_read(struct spark_settings *out, struct arena *arena, json_t *json, const char *base_dir,
                        struct error *err)
{
    static const char *const known[] = {"home", "master", "staging", "conf", "copy_inputs", nullptr};
    *out = (struct spark_settings){.conf = json_object_get(json, "conf")};
    if (!json) {
        error_set(err, EINVAL, "\"engine\":\"spark\" needs \"spark\" in the mount's configuration");
        return error_hint(err, "add \"spark\": {\"home\":…, \"master\":…, \"staging\":…}");
    }
    if (options_check(json, known, "spark", err) < 0 || read_path(json, "home", arena, base_dir, &out->home, err) < 0 ||
        read_path(json, "staging", arena, base_dir, &out->staging, err) < 0 || check_staging(out->staging, err) < 0 ||
        options_string(json, "master", &out->master, err) < 0 ||
        options_bool(json, "copy_inputs", &out->copy_inputs, err) < 0 || check_conf(out->conf, err) < 0)
        return -1;
    return out->master && *out->master ? 0 : error_set(err, EINVAL, "the configuration's 'spark' needs 'master'");
}

static void put_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text <= ' ' || strchr("\\=:", *text))
            fprintf(file, "\\u%04x", (unsigned)*text);
        else
            fputc(*text, file);
    }
}

static void put_property(FILE *file, const char *key, const char *value)
{
    put_escaped(file, key);
    fputc('=', file);
    put_escaped(file, value);
    fputc('\n', file);
}

/* Of two lines with one key the later holds, so `conf` overrides what stands before it. */
char *spark_settings_properties(const struct spark_settings *settings, const char *view)
{
    char *text = nullptr, word[256];
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return nullptr;
    snprintf(word, sizeof word, "rowfs %s", view);
    put_property(file, "spark.app.name", word);
    put_property(file, "spark.sql.catalogImplementation", "in-memory");
    put_property(file, "spark.sql.autoBroadcastJoinThreshold", "-1"); /* a broadcast collects on the driver */
    put_property(file, "spark.hadoop.fs.permissions.umask-mode", "007");
    put_property(file, "spark.ui.showConsoleProgress", "true");
    const char *key;
    json_t *value;
    json_object_foreach (settings->conf, key, value) {
        size_t length = json_dumpb(value, word, sizeof word - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        word[MIN(length, sizeof word - 1)] = '\0';
        put_property(file, key, json_is_string(value) ? json_string_value(value) : word);
    }
    put_property(file, "spark.master", settings->master);
    put_property(file, "spark.submit.deployMode", "client");
    if (fclose(file) == 0)
        return text;
    free(text);
    return nullptr;
}
