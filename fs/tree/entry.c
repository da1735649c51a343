#include "fs/tree/entry.h"

#include <stdio.h>
#include <stdlib.h>

#define DATASETS "/datasets/"

static const struct fixed_child {
    enum entry_kind parent;
    const char *name;
    enum entry_kind kind;
    enum document document;
    enum product product;
} fixed_children[] = {
    {ENTRY_ROOT, "control", .kind = ENTRY_CONTROL},
    {ENTRY_ROOT, "datasets", .kind = ENTRY_DATASETS},
    {ENTRY_ROOT, "views", .kind = ENTRY_VIEWS},
    {ENTRY_ROOT, "jobs", .kind = ENTRY_JOBS},
    {ENTRY_ROOT, "log", .kind = ENTRY_LOG},
    {ENTRY_JOB_DIR, "spec.json", ENTRY_DOCUMENT, .document = DOCUMENT_SPEC},
    {ENTRY_JOB_DIR, "status.json", ENTRY_DOCUMENT, .document = DOCUMENT_STATUS},
    {ENTRY_JOB_DIR, "schema.json", ENTRY_DOCUMENT, .document = DOCUMENT_SCHEMA},
    {ENTRY_JOB_DIR, "plan.json", ENTRY_DOCUMENT, .document = DOCUMENT_PLAN},
    {ENTRY_JOB_DIR, "preview", ENTRY_RESULT, .product = PRODUCT_PREVIEW},
    {ENTRY_JOB_DIR, "rejects", ENTRY_RESULT, .product = PRODUCT_REJECTS},
    {ENTRY_JOB_DIR, "dropped", ENTRY_RESULT, .product = PRODUCT_DROPPED},
};

static const char *part_name(char name[NAME_MAX + 1], uint32_t part, const struct job_info *info)
{
    snprintf(name, NAME_MAX + 1, "part-%05u%s", part, info->extension);
    return name;
}

static bool find_part(struct tree_entry *entry, const struct job_info *info, const char *name)
{
    char expected[NAME_MAX + 1];
    entry->kind = ENTRY_RESULT;
    entry->part = (uint32_t)strtoul(name + strcspn(name, "0123456789"), nullptr, 10);
    return entry->part < info->parts && strcmp(name, part_name(expected, entry->part, info)) == 0;
}

/* Turns *entry into its child. `info` is that of the job, once the path has named one. */
static bool descend(struct workspace *workspace, struct tree_entry *entry, struct job_info *info, const char *name)
{
    switch (entry->kind) {
    case ENTRY_VIEWS:
        if (!workspace_job_at(workspace, name, entry->job, info))
            return false;
        entry->kind = info->parts ? ENTRY_PARTS_DIR : ENTRY_RESULT;
        return true;
    case ENTRY_JOBS:
        entry->kind = ENTRY_JOB_DIR;
        snprintf(entry->job, sizeof entry->job, "%s", name);
        return workspace_job(workspace, name, info);
    case ENTRY_PARTS_DIR:
        return find_part(entry, info, name);
    default:
        for (const struct fixed_child *child = fixed_children; child < fixed_children + COUNT_OF(fixed_children);
             child++) {
            if (child->parent == entry->kind && strcmp(child->name, name) == 0) {
                entry->kind = child->kind;
                entry->document = child->document;
                entry->product = child->product;
                return true;
            }
        }
        return false;
    }
}

bool entry_find(struct workspace *workspace, const char *path, struct tree_entry *out)
{
    *out = (struct tree_entry){.kind = ENTRY_ROOT, .path = path, .product = PRODUCT_VIEW, .part = WHOLE_RESULT};
    if (strncmp(path, DATASETS, strlen(DATASETS)) == 0) {
        char *real = nullptr;
        bool found = workspace_dataset_find(workspace, path + strlen(DATASETS), &real);
        out->kind = real ? ENTRY_DATASET_FILE : ENTRY_DATASET_DIR;
        free(real);
        return found;
    }
    struct job_info info = {};
    while (*path++) {
        char name[NAME_MAX + 1];
        int size = (int)strcspn(path, "/");
        if (snprintf(name, sizeof name, "%.*s", size, path) > NAME_MAX || !descend(workspace, out, &info, name))
            return false;
        path += size;
    }
    return true;
}

char *entry_real_path(struct workspace *workspace, const struct tree_entry *entry)
{
    char *real = nullptr;
    return workspace_dataset_find(workspace, entry->path + strlen(DATASETS), &real) ? real : nullptr;
}

static void add_child(json_t *children, const char *name, bool directory)
{
    if (name && name[0])
        json_object_set_new_nocheck(children, name, json_boolean(directory));
}

static void list_jobs(struct workspace *workspace, bool as_views, json_t *children)
{
    json_t *jobs = workspace_jobs(workspace), *job;
    size_t index;
    json_array_foreach (jobs, index, job)
        add_child(children, json_string_value(json_object_get(job, as_views ? "file" : "name")),
                  !as_views || json_integer_value(json_object_get(job, "parts")));
    json_decref(jobs);
}

static void list_datasets(struct workspace *workspace, json_t *children)
{
    json_t *names = workspace_datasets(workspace), *name;
    size_t index;
    json_array_foreach (names, index, name)
        add_child(children, json_string_value(name), true);
    json_decref(names);
}

static void list_parts(struct workspace *workspace, const char *job, json_t *children)
{
    struct job_info info;
    char name[NAME_MAX + 1];
    if (workspace_job(workspace, job, &info))
        for (uint32_t part = 0; part < info.parts; part++)
            add_child(children, part_name(name, part, &info), false);
}

json_t *entry_list(struct workspace *workspace, const struct tree_entry *directory)
{
    if (directory->kind == ENTRY_DATASET_DIR)
        return workspace_dataset_entries(workspace, directory->path + strlen(DATASETS));
    json_t *children = json_object();
    if (directory->kind == ENTRY_VIEWS || directory->kind == ENTRY_JOBS)
        list_jobs(workspace, directory->kind == ENTRY_VIEWS, children);
    else if (directory->kind == ENTRY_DATASETS)
        list_datasets(workspace, children);
    else if (directory->kind == ENTRY_PARTS_DIR)
        list_parts(workspace, directory->job, children);
    for (size_t i = 0; i < COUNT_OF(fixed_children); i++)
        if (fixed_children[i].parent == directory->kind)
            add_child(children, fixed_children[i].name, fixed_children[i].kind < ENTRY_CONTROL);
    return children;
}
