/* FROM and WHERE. Each conjunct is applied as early as the joins around it allow.
 *
 * A run of inner joins may go in any order. A join holds its right side and streams its left, so the largest table
 * goes first. Then comes the largest that has a key with those so far: its key is the likeliest to be unique, which
 * keeps the rows from multiplying. Tables of like size keep the order in which they were written. */
#include "engine/sql/planner.h"

/* Below this, any order is fast. */
#define SMALL_BYTES MIB

typedef LIST(struct source *) source_list;

static bool is_much_larger(const struct relation *a, const struct relation *b)
{
    return a->plan->bytes_hint / 2 > MAX(b->plan->bytes_hint, SMALL_BYTES);
}

static enum visit find_missing(void *columns, struct node *node)
{
    return node->kind == NODE_COLUMN && node_position(*(node_list *)columns, node) < 0 ? VISIT_FOUND : VISIT_INTO;
}

/* Whether the conjunct may be tested as soon as its columns are there. */
static bool is_movable(struct node *conjunct)
{
    return node_reads_columns(conjunct) && !node_varies(conjunct);
}

/* Moves out of the pool the conjuncts that read nothing but the source, or else nothing but the columns. */
static node_list take_conjuncts(struct compiler *compiler, node_list *pool, const struct source *source,
                                node_list columns)
{
    node_list taken = {0}, left = {0};
    for (uint32_t i = 0; i < pool->count; i++) {
        struct node *conjunct = pool->items[i];
        bool local = source ? node_within(conjunct, source) : !node_find(conjunct, find_missing, &columns);
        node_list *list = local && is_movable(conjunct) ? &taken : &left;
        list_push(compiler, *list, conjunct);
    }
    *pool = left;
    return taken;
}

static struct relation plan_side(struct compiler *compiler, struct source *side, node_list *pool)
{
    return plan_from(compiler, side, pool ? take_conjuncts(compiler, pool, side, (node_list){0}) : (node_list){0});
}

/* WHERE may filter a side that is never filled with nulls, and ON one whose unmatched rows are not kept. */
static struct relation plan_outer_join(struct compiler *compiler, struct source *join, node_list where)
{
    node_list on = {0};
    node_split(compiler, join->on, &on);
    bool full = join->keeps == (KEEPS_LEFT | KEEPS_RIGHT), mirrored = join->keeps == KEEPS_RIGHT;
    struct relation kept = plan_side(compiler, mirrored ? join->right : join->left, full ? NULL : &where);
    struct relation other = plan_side(compiler, mirrored ? join->left : join->right, full ? NULL : &on);
    struct relation joined = is_much_larger(&other, &kept)
                                 ? plan_join(compiler, other, kept, full ? JOIN_FULL : JOIN_RIGHT, on)
                                 : plan_join(compiler, kept, other, full ? JOIN_FULL : JOIN_LEFT, on);
    return plan_filter(compiler, joined, where);
}

static void gather_inner_joins(struct compiler *compiler, struct source *source, source_list *sources, node_list *pool)
{
    if (source->kind != SOURCE_JOIN || source->keeps) {
        list_push(compiler, *sources, source);
        return;
    }
    gather_inner_joins(compiler, source->left, sources, pool);
    gather_inner_joins(compiler, source->right, sources, pool);
    node_split(compiler, source->on, pool);
}

enum link { LINK_NONE, LINK_CONDITION, LINK_KEY };

static enum link link_between(struct compiler *compiler, const struct relation *a, const struct relation *b,
                              node_list pool)
{
    node_list shared = take_conjuncts(compiler, &pool, NULL, nodes_joined(compiler, a->columns, b->columns));
    for (uint32_t i = 0; i < shared.count; i++)
        if (plan_join_key(shared.items[i], a, b, (struct node *[2]){0}))
            return LINK_KEY;
    return shared.count ? LINK_CONDITION : LINK_NONE;
}

/* Removes from `waiting` the best relation to join to `joined`, or to start with if that is NULL. */
static struct relation take_next(struct compiler *compiler, struct relation *waiting, uint32_t count,
                                 const struct relation *joined, node_list pool)
{
    uint32_t best = 0;
    enum link best_link = LINK_NONE;
    for (uint32_t i = 0; i < count; i++) {
        enum link link = joined && count > 1 ? link_between(compiler, joined, &waiting[i], pool) : LINK_NONE;
        if (link > best_link || (link == best_link && is_much_larger(&waiting[i], &waiting[best]))) {
            best = i;
            best_link = link;
        }
    }
    struct relation next = waiting[best];
    memmove(&waiting[best], &waiting[best + 1], (count - best - 1) * sizeof *waiting);
    return next;
}

static struct relation plan_inner_joins(struct compiler *compiler, struct source *from, node_list where)
{
    source_list sources = {0};
    node_list pool = {0};
    gather_inner_joins(compiler, from, &sources, &pool);
    pool = nodes_joined(compiler, pool, where);
    struct relation *waiting = compiler_new(compiler, struct relation, sources.count);
    for (uint32_t i = 0; i < sources.count; i++)
        waiting[i] = plan_side(compiler, sources.items[i], &pool);
    struct relation joined = take_next(compiler, waiting, sources.count, NULL, pool);
    for (uint32_t count = sources.count - 1; count > 0; count--) {
        struct relation next = take_next(compiler, waiting, count, &joined, pool);
        node_list on = take_conjuncts(compiler, &pool, NULL, nodes_joined(compiler, joined.columns, next.columns));
        joined = plan_join(compiler, joined, next, JOIN_INNER, on);
    }
    return plan_filter(compiler, joined, pool);
}

static struct relation plan_leaf(struct compiler *compiler, struct source *source)
{
    if (!source)
        return plan_single_row(compiler);
    if (source->kind == SOURCE_SELECT)
        return plan_select(compiler, source->select, source);
    struct relation table = {source->table, source->columns};
    return source->rowid ? plan_sqlite_rowid(compiler, table, source->rowid) : table;
}

struct relation plan_from(struct compiler *compiler, struct source *from, node_list conjuncts)
{
    if (!from || from->kind != SOURCE_JOIN)
        return plan_filter(compiler, plan_leaf(compiler, from), conjuncts);
    return from->keeps ? plan_outer_join(compiler, from, conjuncts) : plan_inner_joins(compiler, from, conjuncts);
}
