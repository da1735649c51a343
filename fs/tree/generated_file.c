/* control, log and a job's JSON files: text that is made when it is read, and bypasses the page cache. */
#include <stdio.h>
#include <stdlib.h>

#include "fs/tree/access.h"
#include "fs/tree/file_kinds.h"

static char *document_text(struct workspace *workspace, const struct tree_entry *entry)
{
    json_t *document = workspace_document(workspace, entry->job, entry->document);
    /* A spec's numbers keep every digit; measurements need only a few. */
    int digits = entry->document == DOCUMENT_STATUS ? JSON_REAL_PRECISION(6) : 0;
    char *body = document ? json_dumps(document, JSON_INDENT(2) | JSON_ENCODE_ANY | digits) : nullptr, *text = nullptr;
    if (body && asprintf(&text, "%s\n", body) < 0)
        text = nullptr;
    free(body);
    json_decref(document);
    return text;
}

static char *current_text(struct mount *mount, const struct tree_entry *entry, struct control_writer *writer)
{
    if (entry->kind == ENTRY_CONTROL)
        return writer ? control_read(writer) : control_text(mount->control);
    return entry->kind == ENTRY_LOG ? workspace_log(mount->workspace) : document_text(mount->workspace, entry);
}

static void generated_getattr(fuse_req_t request, struct node *node)
{
    char *text =
        access_allows(request, &node->entry) ? current_text(mount_of(request), &node->entry, nullptr) : nullptr;
    reply_attributes(request, &node->entry, &(struct version){.size = text ? strlen(text) : 0});
    free(text);
}

static void generated_open(fuse_req_t request, struct node *node)
{
    struct mount *mount = mount_of(request);
    struct control_writer *writer = nullptr;
    if (node->entry.kind == ENTRY_CONTROL && !(writer = control_open(mount->control))) {
        fuse_reply_err(request, ENOMEM);
        return;
    }
    struct open_file *file = open_file_new(request, node);
    if (!file) {
        control_close(writer);
        return;
    }
    file->writer = writer;
    open_file_reply(request, file, &(struct fuse_file_info){.direct_io = true});
}

/* A reader sees one state from start to end. Reading from the start again gives the latest, and so does reading
 * on at the end of a record that has only grown, as `tail -f` does. */
static void refresh(fuse_req_t request, struct open_file *file, uint64_t offset)
{
    const struct tree_entry *entry = &file->node->entry;
    bool anew = !file->text || offset == 0;
    if (!anew && (entry->kind == ENTRY_DOCUMENT || offset < file->size))
        return;
    char *text = access_allows(request, entry) ? current_text(mount_of(request), entry, file->writer) : nullptr;
    if (text && (anew || strncmp(text, file->text, file->size) == 0)) {
        free(file->text);
        file->text = text;
        file->size = strlen(text);
    } else {
        free(text);
    }
}

static void generated_read(fuse_req_t request, struct open_file *file, size_t size, uint64_t offset)
{
    pthread_mutex_lock(&file->lock);
    refresh(request, file, offset);
    if (file->text)
        open_file_send_text(request, file, size, offset);
    else
        fuse_reply_err(request, ENOENT);
    pthread_mutex_unlock(&file->lock);
}

const struct file_kind generated_kind = {nullptr, generated_getattr, generated_open, generated_read};
