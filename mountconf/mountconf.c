/* Settings come from three places, each overriding the one before: the machine, the configuration, the flags. */
#include "mountconf/mountconf.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/options.h"
#include "engine/base/run.h"
#include "mountconf/machine.h"

#define LEAST_MEMORY MIB

static const char *const config_keys[] = {"source", "datasets",  "connections", "views",     "spark", "threads",
                                          "memory", "cache_dir", "cache_size",  "state_dir", nullptr};

/* Takes 1048576, 512M, 1.5G, 64KiB, 2gb. Every unit is a power of 1024. */
static int parse_size(const char *text, const char *name, uint64_t least, uint64_t *out, struct error *err)
{
    static const char units[] = "KMGTP";
    const char *rest = text + strspn(text, "0123456789.");
    char *end;
    double size = strtod(text, &end);
    bool valid = end == rest && end > text;
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : nullptr;
    if (unit) {
        size *= (double)((uint64_t)KIB << 10 * (unit - units));
        rest++;
    }
    valid = valid && (!*rest || !strcasecmp(rest, "B") || (unit && !strcasecmp(rest, "iB")));
    if (!valid || size >= 0x1p62)
        return error_set(err, EINVAL, "%s must be a size such as 512M or 4G, not '%s'", name, text);
    if (size < (double)least)
        return error_set(err, EINVAL, "%s of '%s' is too small: the least is %ju bytes", name, text, (uintmax_t)least);
    *out = (uint64_t)size;
    return 0;
}

static int parse_threads(const char *text, unsigned *out, struct error *err)
{
    char *end;
    unsigned long count = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || count < 1 || count > RUN_MAX_THREADS)
        return error_set(err, EINVAL, "threads must be a number from 1 to %d, not '%s'", RUN_MAX_THREADS, text);
    *out = (unsigned)count;
    return 0;
}

static int parse_path(struct mountconf *conf, const char *base, const char *text, const char **out, struct error *err)
{
    if (!*text)
        return error_set(err, EINVAL, "a directory's name is empty");
    *out = *text == '/' ? arena_printf(&conf->arena, err, "%s", text)
                        : arena_printf(&conf->arena, err, "%s/%s", base, text);
    return *out ? 0 : -1;
}

static int apply_settings(struct mountconf *conf, const struct mountconf_flags *settings, const char *base,
                          struct error *err)
{
    uint64_t memory = conf->memory;
    if ((settings->threads && parse_threads(settings->threads, &conf->threads, err) < 0) ||
        (settings->memory && parse_size(settings->memory, "memory", LEAST_MEMORY, &memory, err) < 0) ||
        (settings->cache_size && parse_size(settings->cache_size, "cache_size", 1, &conf->cache_size, err) < 0) ||
        (settings->cache_dir && parse_path(conf, base, settings->cache_dir, &conf->cache_dir, err) < 0) ||
        (settings->state_dir && parse_path(conf, base, settings->state_dir, &conf->state_dir, err) < 0))
        return -1;
    conf->memory = memory;
    return 0;
}

static int apply_flags(struct mountconf *conf, const struct mountconf_flags *flags, struct error *err)
{
    char here[PATH_MAX];
    if (apply_settings(conf, flags, getcwd(here, sizeof here) ? here : ".", err) == 0)
        return 0;
    err->code = err->code == EINVAL ? EDOM : err->code;
    return -1;
}

/* A setting as it would be typed in a flag, so that both have one parser. */
static int setting_text(struct mountconf *conf, const json_t *root, const char *key, const char **out,
                        struct error *err)
{
    const json_t *value = json_object_get(root, key);
    if (!json_is_integer(value))
        return options_string(root, key, out, err);
    *out = arena_printf(&conf->arena, err, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return *out ? 0 : -1;
}

static int take_section(json_t *root, const char *key, json_type type, json_t **out, struct error *err)
{
    json_t *section = json_object_get(root, key);
    if (!section)
        return 0;
    if (json_typeof(section) != type)
        return error_set(err, EINVAL, "'%s' must be %s", key, type == JSON_ARRAY ? "a list" : "an object");
    json_decref(*out);
    *out = json_incref(section);
    return 0;
}

/* A dataset may be given as its path alone. With no path, its options apply to the entry of that name in `source`. */
static int check_datasets(struct mountconf *conf, struct error *err)
{
    const char *name;
    json_t *dataset;
    json_object_foreach (conf->datasets, name, dataset) {
        if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX)
            return error_set(err, EINVAL, "'%s' cannot be a dataset's name", name);
        if (json_is_string(dataset)) {
            dataset = json_pack("{sO}", "path", dataset);
            if (json_object_set_new(conf->datasets, name, dataset) < 0)
                return error_no_memory(err);
        }
        const json_t *path = json_object_get(dataset, "path");
        if (!json_is_object(dataset) || (path ? !json_string_length(path) : !conf->source_dir))
            return error_set(err, EINVAL, "dataset '%s' needs a 'path'", name);
    }
    return 0;
}

static char *real_path(struct mountconf *conf, const char *path, bool *is_dir, struct error *err)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) < 0) {
        error_errno(err, "cannot open '%s'", path);
        return nullptr;
    }
    *is_dir = S_ISDIR(status.st_mode);
    return arena_printf(&conf->arena, err, "%s", real);
}

static int take_source(struct mountconf *conf, const json_t *root, struct error *err)
{
    const char *source = nullptr;
    bool is_dir;
    if (options_string(root, "source", &source, err) < 0)
        return -1;
    if (!source)
        return 0;
    if (parse_path(conf, conf->base_dir, source, &source, err) < 0 ||
        !(conf->source_dir = real_path(conf, source, &is_dir, err)))
        return -1;
    return is_dir ? 0 : error_set(err, ENOTDIR, "the source '%s' is not a directory", source);
}

static int apply_config(struct mountconf *conf, json_t *root, struct error *err)
{
    struct mountconf_flags settings = {};
    if (options_check(root, config_keys, "the configuration", err) < 0 || take_source(conf, root, err) < 0 ||
        take_section(root, "datasets", JSON_OBJECT, &conf->datasets, err) < 0 ||
        take_section(root, "connections", JSON_OBJECT, &conf->connections, err) < 0 ||
        take_section(root, "views", JSON_ARRAY, &conf->views, err) < 0 ||
        take_section(root, "spark", JSON_OBJECT, &conf->spark, err) < 0 || check_datasets(conf, err) < 0 ||
        setting_text(conf, root, "threads", &settings.threads, err) < 0 ||
        setting_text(conf, root, "memory", &settings.memory, err) < 0 ||
        setting_text(conf, root, "cache_size", &settings.cache_size, err) < 0 ||
        options_string(root, "cache_dir", &settings.cache_dir, err) < 0 ||
        options_string(root, "state_dir", &settings.state_dir, err) < 0)
        return -1;
    return apply_settings(conf, &settings, conf->base_dir, err);
}

static json_t *parse_config(const char *path, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_errno(err, "cannot read '%s'", path);
        return nullptr;
    }
    char mark[3]; /* some editors start a file with a byte-order mark */
    if (fread(mark, 1, sizeof mark, file) != sizeof mark || memcmp(mark, "\xef\xbb\xbf", sizeof mark) != 0)
        fseek(file, 0, SEEK_SET);
    json_error_t fault;
    json_t *root = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);
    fclose(file);
    if (root)
        return root;
    char *quoted = strstr(fault.text, " near '"); /* the text nearby could be part of a secret */
    if (quoted)
        *quoted = 0;
    error_set(err, EINVAL, "the configuration is not valid JSON: %s", fault.text);
    error_hint(err, "SOURCE is a directory of data or a mount configuration");
    error_locate(err, path, MAX(fault.line, 0), MAX(fault.column, 0));
    return nullptr;
}

static int read_config(struct mountconf *conf, struct error *err)
{
    size_t dir_length = strrchr(conf->config, '/') - conf->config;
    conf->base_dir = arena_copy(&conf->arena, conf->config, MAX(dir_length, 1), err);
    json_t *root = conf->base_dir ? parse_config(conf->config, err) : nullptr;
    if (!root)
        return -1;
    int status = apply_config(conf, root, err);
    json_decref(root);
    return status < 0 ? error_locate(err, conf->config, 0, 0) : 0;
}

/* The XDG Base Directory Specification has a relative path in its variables ignored. */
static char *default_dir(struct mountconf *conf, const char *variable, const char *under_home, const char *leaf,
                         struct error *err)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/')
        return arena_printf(&conf->arena, err, "%s/rowfs%s", base, leaf);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : nullptr;
    }
    if (home)
        return arena_printf(&conf->arena, err, "%s/%s/rowfs%s", home, under_home, leaf);
    error_set(err, EINVAL, "there is no home directory: set HOME or %s", variable);
    return nullptr;
}

static int fill_defaults(struct mountconf *conf, const char *source, struct error *err)
{
    char id[24];
    snprintf(id, sizeof id, "/%016jx", (uintmax_t)XXH3_64bits(source, strlen(source)));
    if (!conf->threads)
        conf->threads = MIN(machine_cpus(), RUN_MAX_THREADS);
    if (!conf->memory)
        conf->memory = machine_memory() / 2;
    if (!conf->cache_dir && !(conf->cache_dir = default_dir(conf, "XDG_CACHE_HOME", ".cache", "", err)))
        return -1;
    if (!conf->state_dir && !(conf->state_dir = default_dir(conf, "XDG_STATE_HOME", ".local/state", id, err)))
        return -1;
    return 0;
}

static int load(struct mountconf *conf, const char *source, const struct mountconf_flags *flags, struct error *err)
{
    bool is_dir;
    if (!conf->datasets || !conf->connections || !conf->views)
        return error_no_memory(err);
    /* Wrong usage is reported before anything is read, and the flags are applied again to have the last word. */
    if (apply_flags(conf, flags, err) < 0 || !(source = real_path(conf, source, &is_dir, err)))
        return -1;
    if (is_dir) {
        conf->base_dir = conf->source_dir = source;
    } else {
        conf->config = source;
        if (read_config(conf, err) < 0 || apply_flags(conf, flags, err) < 0)
            return -1;
    }
    return fill_defaults(conf, source, err);
}

int mountconf_load(struct mountconf *conf, const char *source, const struct mountconf_flags *flags, struct error *err)
{
    *conf = (struct mountconf){.datasets = json_object(), .connections = json_object(), .views = json_array()};
    int status = load(conf, source, flags, err);
    if (status < 0)
        mountconf_release(conf);
    return status;
}

void mountconf_release(struct mountconf *conf)
{
    json_decref(conf->datasets);
    json_decref(conf->connections);
    json_decref(conf->views);
    json_decref(conf->spark);
    arena_release(&conf->arena);
    *conf = (struct mountconf){};
}
