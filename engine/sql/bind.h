/* Binding: opens a query's tables, and gives every name its meaning by SQLite's rules.
 *
 * Afterwards stars are expanded, aliases and named windows are substituted, USING is part of ON, and each select knows
 * which outer columns it reads and whether it can be taken apart. What else may be wrong is left for check.h. */
#ifndef ROWFS_BIND_H
#define ROWFS_BIND_H
#include "engine/sql/syntax.h"

void bind_query(struct compiler *compiler, struct select *select);

/* The rest is shared between the binder's files. */

struct field {
    const char *table, *file; /* what may qualify it */
    struct node *column;
    struct node *unqualified; /* differs where USING merges it over a right or full join */
    bool repeated;            /* USING has merged it into an earlier one */
    bool hidden;              /* a star leaves it out */
};

struct scope {
    struct compiler *compiler;
    const struct scope *parent;
    struct select *select;
    struct core *core; /* nullptr where only the common tables can be seen */
    LIST(struct field) fields;
    bool sees_aliases;
};

/* Returns the node to use in its place. nullptr gives nullptr. */
struct node *bind_expr(const struct scope *scope, struct node *node);
/* Returns the node to use in place of one that has just been bound. `holds` is what the select held before that. */
struct node *bind_rewrite(const struct scope *scope, struct node *node, unsigned holds);
/* A typed source's boolean column, whose values are the text true and false, as 1 or 0. Any other node is itself. */
struct node *bind_truth(struct compiler *compiler, struct node *node);
/* Binds a select that stands within `scope`, unless it has been bound. `names` renames its columns. */
void bind_select(const struct scope *scope, struct select *select, name_list names);
/* Notes that the scope's select reads an inner one. */
void bind_adopt(const struct scope *scope, const struct select *inner);
/* Notes that a column or aggregate is read, in every select between the scope's and its own. */
void bind_note_read(const struct scope *scope, struct node *node);
/* Fills the scope's fields from its core's FROM. */
void bind_from(struct scope *scope);
/* Binds the ON clauses, which may use the results' aliases. */
void bind_join_conditions(const struct scope *scope, struct source *source);
/* Adds a column; a name already taken gets :1, :2… */
void bind_add_column(struct compiler *compiler, struct source *source, const char *name);
/* A table's columns go by their names without outer spaces, as a header may have those by accident. */
const char *bind_trim_name(struct compiler *compiler, const char *name);
#endif
