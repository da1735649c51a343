/* Submits each line of the input as a statement, over two small datasets, and reads the documents of what is taken. */
#include <stdlib.h>
#include <unistd.h>

#include "views/workspace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const files[][2] = {{"a.csv", "id,name,day\n2,bo,2020-01-31\n1,al,\n"},
                                       {"b.jsonl", "{\"id\":1,\"pay\":9.5,\"gone\":false}\n"}};
static char source[] = "/tmp/rowfs-fuzz-XXXXXX";
static struct mountconf conf;

static char *path_of(size_t file, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", source, files[file][0]);
    return path;
}

static void remove_source()
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(path_of(i, path));
    rmdir(source);
}

static void make_source()
{
    char path[PATH_MAX];
    struct error err;
    if (!mkdtemp(source) || atexit(remove_source))
        abort();
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        FILE *file = fopen(path_of(i, path), "we");
        if (!file || fputs(files[i][1], file) < 0 || fclose(file))
            abort();
    }
    if (mountconf_load(&conf, source, &(struct mountconf_flags){.threads = "1", .cache_dir = source}, &err) < 0)
        abort();
}

static void submit(struct workspace *workspace, struct span statement)
{
    struct outcome outcome;
    struct error err = {};
    if (workspace_submit(workspace, nullptr, statement, &outcome, &err) < 0) {
        if (!err.code || !*err.message)
            abort();
    } else {
        for (enum document document = DOCUMENT_SPEC; document <= DOCUMENT_PLAN; document++)
            json_decref(workspace_document(workspace, outcome.name, document));
    }
    free(outcome.name);
    free(outcome.path);
    free(outcome.undo);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    if (!conf.source_dir)
        make_source();
    struct workspace *workspace = workspace_open(&conf, false, &err);
    if (!workspace)
        abort();
    for (size_t start = 0, length; start < size; start += length + 1) {
        const uint8_t *end = memchr(data + start, '\n', size - start);
        length = (end ? (size_t)(end - data) : size) - start;
        submit(workspace, (struct span){(const char *)data + start, length});
    }
    workspace_close(workspace);
    return 0;
}
