/* Has SQLite prepare the user's text, changed only where the binder read it in a way of our own. */
#include "engine/sql/check.h"

#include <stdlib.h>

#include "engine/base/options.h"
#include "engine/sql/dialects.h"
#include "engine/sql/session.h"

static int compare_edits(const void *a, const void *b)
{
    const char *first = ((const struct edit *)a)->old.data, *second = ((const struct edit *)b)->old.data;
    return (first > second) - (first < second);
}

static const char *edited_text(struct compiler *compiler)
{
    struct text text = {};
    const char *at = compiler->query->text;
    if (compiler->edits.count)
        qsort(compiler->edits.items, compiler->edits.count, sizeof(struct edit), compare_edits);
    for (uint32_t i = 0; i < compiler->edits.count; i++) {
        const struct edit *edit = &compiler->edits.items[i];
        text_add(compiler, &text, "%.*s%s", (int)(edit->old.data - at), at, edit->replacement);
        at = edit->old.data + edit->old.size;
    }
    text_add(compiler, &text, "%s", at);
    return text.data;
}

static const char *declarations(struct compiler *compiler)
{
    struct text text = {};
    text_add(compiler, &text, "PRAGMA writable_schema = ON;"); /* so that a name may start with sqlite_ */
    for (uint32_t i = 0; i < compiler->tables.count; i++) {
        const struct source *table = compiler->tables.items[i];
        text_add(compiler, &text, "CREATE TABLE IF NOT EXISTS \"%w\"", table->name);
        for (uint32_t k = 0; k < table->columns.count; k++)
            text_add(compiler, &text, "%s\"%w\"", k ? "," : "(", table->columns.items[k]->name);
        text_add(compiler, &text, ");");
    }
    return text.data;
}

static void hint_function(sqlite3 *db, struct error *err)
{
    static const char prefix[] = "no such function: ";
    sqlite3_stmt *names;
    if (strncmp(err->message, prefix, strlen(prefix)) != 0 ||
        dialects_hint_function(span_of(err->message + strlen(prefix)), err) ||
        sqlite3_prepare_v2(db, "SELECT group_concat(DISTINCT name) FROM pragma_function_list WHERE builtin", -1, &names,
                           nullptr))
        return;
    const char *listed = sqlite3_step(names) == SQLITE_ROW ? (const char *)sqlite3_column_text(names, 0) : nullptr;
    char *all = listed ? strdup(listed) : nullptr, *rest = all;
    struct nearest nearest = {.typed = err->message + strlen(prefix)};
    while (rest)
        nearest_offer(&nearest, strsep(&rest, ","));
    nearest_hint(&nearest, err);
    free(all);
    sqlite3_finalize(names);
}

static int copy_names(struct compiler *compiler, sqlite3_stmt *statement, const char **names, uint32_t count)
{
    if (sqlite3_column_count(statement) != (int)count)
        return error_set(compiler->err, EINVAL, "it is not clear which columns * stands for: name them");
    for (uint32_t i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(statement, (int)i);
        if (!name)
            return error_no_memory(compiler->err);
        if (!(names[i] = arena_copy(compiler->arena, name, strlen(name), compiler->err)))
            return -1;
    }
    return 0;
}

const char **check_query(struct compiler *compiler, const struct select *select)
{
    uint32_t count = select->output->columns.count;
    const char **names = compiler_new(compiler, const char *, count);
    const char *tables = declarations(compiler), *text = edited_text(compiler);
    sqlite3 *db = compiler_need(compiler, session_open(compiler->builder.connector, nullptr, compiler->err));
    sqlite3_stmt *statement = nullptr;
    int status = session_execute(db, compiler->err, "%s", tables);
    if (status == 0 && sqlite3_prepare_v2(db, text, -1, &statement, nullptr) != SQLITE_OK) {
        status = session_error(db, compiler->err);
        hint_function(db, compiler->err);
    }
    if (status == 0)
        status = copy_names(compiler, statement, names, count);
    sqlite3_finalize(statement);
    session_close(db);
    return compiler_need(compiler, status < 0 ? nullptr : names);
}
