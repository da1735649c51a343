/* FROM and WHERE. Each conjunct is applied as early as the joins around it allow.
 *
 * Inner joins may go in any order, and the side that a left or right join may leave missing can come at any point
 * after the tables that its ON reads. A join holds its right side and streams its left, so the largest table
 * goes first. Then comes the largest that has a key with those so far: its key is the likeliest to be unique, which
 * keeps the rows from multiplying. Tables of like size keep the order in which they were written. */
#include "engine/sql/planner.h"

/* Below this, any order is fast. */
#define SMALL_BYTES MIB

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
    node_list taken = {}, left = {};
    for (uint32_t i = 0; i < pool->count; i++) {
        struct node *conjunct = pool->items[i];
        bool local = source ? node_within(conjunct, source) : !node_find(conjunct, find_missing, &columns);
        node_list *list = local && is_movable(conjunct) ? &taken : &left;
        list_push(compiler, *list, conjunct);
    }
    *pool = left;
    return taken;
}

/* Keeps the unmatched rows of `kept`, or of both. */
static struct relation join_outer(struct compiler *compiler, struct relation kept, struct relation other, bool full,
                                  node_list on)
{
    if (is_much_larger(&other, &kept))
        return plan_join(compiler, other, kept, full ? JOIN_FULL : JOIN_RIGHT, on);
    return plan_join(compiler, kept, other, full ? JOIN_FULL : JOIN_LEFT, on);
}

static struct relation plan_full_join(struct compiler *compiler, struct source *join, node_list where)
{
    node_list on = {};
    node_split(compiler, join->on, &on);
    struct relation left = plan_from(compiler, join->left, (node_list){});
    struct relation right = plan_from(compiler, join->right, (node_list){});
    return plan_filter(compiler, join_outer(compiler, left, right, true, on), where);
}

/* One of the sources in a run of joins. */
struct member {
    struct source *source;
    bool optional; /* it is the side of an outer join that may be missing, and `on` is that join's own */
    node_list on;
    struct relation relation;
};

typedef LIST(struct member) member_list;

static void gather(struct compiler *compiler, struct source *source, member_list *members, node_list *pool)
{
    if (source->kind != SOURCE_JOIN || source->keeps == (KEEPS_LEFT | KEEPS_RIGHT)) {
        list_push(compiler, *members, {.source = source});
    } else if (!source->keeps) {
        gather(compiler, source->left, members, pool);
        gather(compiler, source->right, members, pool);
        node_split(compiler, source->on, pool);
    } else {
        bool mirrored = source->keeps == KEEPS_RIGHT;
        struct member optional = {.source = mirrored ? source->left : source->right, .optional = true};
        node_split(compiler, source->on, &optional.on);
        gather(compiler, mirrored ? source->right : source->left, members, pool);
        list_push(compiler, *members, optional);
    }
}

/* How good a member is to join next. Inner joins with a key come before outer ones, as they may drop rows. */
enum rank { RANK_NOT_YET, RANK_UNLINKED, RANK_LINKED, RANK_OPTIONAL, RANK_KEYED };

static enum rank rank_of(struct compiler *compiler, const struct member *member, const struct relation *joined,
                         node_list pool)
{
    if (!joined)
        return member->optional ? RANK_NOT_YET : RANK_UNLINKED;
    node_list columns = nodes_joined(compiler, joined->columns, member->relation.columns);
    if (member->optional)
        return node_find(nodes_conjoined(compiler, member->on), find_missing, &columns) ? RANK_NOT_YET : RANK_OPTIONAL;
    node_list shared = take_conjuncts(compiler, &pool, nullptr, columns);
    for (uint32_t i = 0; i < shared.count; i++)
        if (plan_join_key(shared.items[i], joined, &member->relation, (struct node *[2]){}))
            return RANK_KEYED;
    return shared.count ? RANK_LINKED : RANK_UNLINKED;
}

/* Takes out the best member to join to `joined`, or to start with if that is nullptr. */
static struct member take_next(struct compiler *compiler, member_list *waiting, const struct relation *joined,
                               node_list pool)
{
    struct member *best = waiting->items, *end = best + waiting->count--;
    enum rank best_rank = RANK_NOT_YET;
    for (struct member *member = waiting->items; waiting->count && member < end; member++) {
        enum rank rank = rank_of(compiler, member, joined, pool);
        if (rank > best_rank ||
            (rank == best_rank && !member->optional && is_much_larger(&member->relation, &best->relation))) {
            best = member;
            best_rank = rank;
        }
    }
    struct member next = *best;
    memmove(best, best + 1, (size_t)(end - best - 1) * sizeof *best);
    return next;
}

static struct relation plan_joins(struct compiler *compiler, struct source *from, node_list where)
{
    member_list waiting = {};
    node_list pool = {};
    gather(compiler, from, &waiting, &pool);
    const node_list all = pool = nodes_joined(compiler, pool, where);
    for (struct member *member = waiting.items; member < waiting.items + waiting.count; member++) {
        node_list local =
            take_conjuncts(compiler, member->optional ? &member->on : &pool, member->source, (node_list){});
        node_list implied = plan_implied(compiler, member->optional ? member->on : all, member->source);
        member->relation = plan_from(compiler, member->source, nodes_joined(compiler, local, implied));
    }
    struct relation joined = take_next(compiler, &waiting, nullptr, pool).relation;
    while (waiting.count) {
        struct member next = take_next(compiler, &waiting, &joined, pool);
        node_list ready =
            take_conjuncts(compiler, &pool, nullptr, nodes_joined(compiler, joined.columns, next.relation.columns));
        joined = next.optional
                     ? plan_filter(compiler, join_outer(compiler, joined, next.relation, false, next.on), ready)
                     : plan_join(compiler, joined, next.relation, JOIN_INNER, ready);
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
    return source->rowid ? plan_rowid(compiler, table, source->rowid) : table;
}

struct relation plan_from(struct compiler *compiler, struct source *from, node_list conjuncts)
{
    if (from && from->kind == SOURCE_SELECT)
        conjuncts = plan_push_down(compiler, from, conjuncts);
    if (!from || from->kind != SOURCE_JOIN)
        return plan_filter(compiler, plan_leaf(compiler, from), conjuncts);
    return from->keeps == (KEEPS_LEFT | KEEPS_RIGHT) ? plan_full_join(compiler, from, conjuncts)
                                                     : plan_joins(compiler, from, conjuncts);
}
