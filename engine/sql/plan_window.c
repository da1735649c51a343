/* Window calls that share a PARTITION BY and ORDER BY take one sort and one window operator. A call that the operator
 * does not know, or whose frame it does not, is left for SQLite. */
#include <strings.h>

#include "engine/ops/sort.h"
#include "engine/ops/window.h"
#include "engine/sql/planner.h"

static bool is_keyword(const struct node *node, const char *word)
{
    return node->kind == NODE_KEYWORD && node->text.size == strlen(word) &&
           strncasecmp(node->text.data, word, node->text.size) == 0;
}

static bool read_amount(const struct node *node, int64_t least, int64_t *out)
{
    return node_integer(node, true, out) && *out >= least && *out < WINDOW_UNBOUNDED;
}

/* Every bound is two words. Only ROWS may have a number among them. */
static bool read_bound(struct node *const *words, bool peers, int64_t *out)
{
    *out = is_keyword(words[0], "UNBOUNDED") ? WINDOW_UNBOUNDED : 0;
    if (words[0]->kind != NODE_KEYWORD && (peers || !read_amount(words[0], 0, out)))
        return false;
    *out = is_keyword(words[1], "PRECEDING") ? -*out : *out;
    return true;
}

static bool read_frame(node_list words, struct window_frame *frame)
{
    enum { ONE_BOUND = 3, TWO_BOUNDS = 7 }; /* words in all; an EXCLUDE has more */
    *frame = (struct window_frame){-WINDOW_UNBOUNDED, 0, !words.count || !is_keyword(words.items[0], "ROWS")};
    if (words.count == TWO_BOUNDS)
        return read_bound(words.items + 2, frame->peers, &frame->first) &&
               read_bound(words.items + 5, frame->peers, &frame->last);
    return !words.count || (words.count == ONE_BOUND && read_bound(words.items + 1, frame->peers, &frame->first));
}

/* Fills in all but the columns, or returns false if the call is not for the native operator. */
static bool read_call(const struct node *node, struct window_call *call)
{
    *call = (struct window_call){window_function_find(node->name), {COLUMN_MISSING, COLUMN_MISSING}, .amount = 1};
    if (call->function == WINDOW_UNKNOWN || !read_frame(node->over->args.items[WINDOW_FRAME]->args, &call->frame))
        return false;
    const struct window_frame *frame = &call->frame;
    switch (call->function) {
    case WINDOW_NTILE:
    case WINDOW_NTH_VALUE:
        return read_amount(node->args.items[node->args.count - 1], 1, &call->amount);
    case WINDOW_LAG:
    case WINDOW_LEAD:
        return node->args.count == 1 || read_amount(node->args.items[1], 0, &call->amount);
    case WINDOW_MIN:
    case WINDOW_MAX:
        return frame->first == -WINDOW_UNBOUNDED || frame->last - frame->first < WINDOW_MAX_RESCAN;
    default:
        return true;
    }
}

static bool same_sort(const struct node *a, const struct node *b)
{
    return node_equal(a->over->args.items[WINDOW_PARTITION], b->over->args.items[WINDOW_PARTITION]) &&
           node_equal(a->over->args.items[WINDOW_ORDER], b->over->args.items[WINDOW_ORDER]);
}

static uint32_t column_of(struct compiler *compiler, struct relation *relation, struct node *node)
{
    return relation_column(compiler, relation, translate(compiler, node, relation));
}

static void place_aggregate(struct compiler *compiler, struct relation *relation, struct node *node,
                            struct window_call *call)
{
    const struct expr_builder *builder = &compiler->builder;
    const struct expr *aggregate = translate_aggregate(compiler, node, relation), *filter = aggregate->filter;
    const struct expr *operand = aggregate->arg_count ? aggregate->args[0] : nullptr;
    if (operand && filter && operand->op != EXPR_COLUMN) /* it may fail on the other rows */
        operand = compiler_need(compiler, expr_case(builder, nullptr, (const struct expr *[]){filter, operand}, 2));
    else if (filter)
        call->operands[1] =
            relation_column(compiler, relation, compiler_need(compiler, expr_unary(builder, EXPR_IS_TRUE, filter)));
    if (operand)
        call->operands[0] = relation_column(compiler, relation, operand);
}

static struct window_call place_call(struct compiler *compiler, struct relation *relation, struct node *node)
{
    struct window_call call;
    read_call(node, &call);
    if (call.function >= WINDOW_COUNT) {
        place_aggregate(compiler, relation, node, &call);
    } else if (call.function >= WINDOW_LAG) {
        call.operands[0] = column_of(compiler, relation, node->args.items[0]);
        if (node->args.count > 2)
            call.operands[1] = column_of(compiler, relation, node->args.items[2]);
    }
    const char *operand =
        call.operands[0] == COLUMN_MISSING ? "" : relation->plan->schema.columns[call.operands[0]].name;
    call.result = (struct column){.name = compiler_printf(compiler, "%s(%s)", node->name, operand),
                                  .type = expr_type(translate_shadow(compiler, node))};
    return call;
}

static struct relation append_calls(struct compiler *compiler, struct relation input,
                                    const struct window_options *options, node_list labels)
{
    const struct plan *plan = window_plan(compiler->arena, input.plan, options, compiler->err);
    return (struct relation){compiler_need(compiler, plan), nodes_joined(compiler, input.columns, labels)};
}

static struct relation add_window(struct compiler *compiler, struct relation input, node_list nodes)
{
    /* NOLINTNEXTLINE(*NullDereference): a window has a call */
    node_list partition = nodes.items[0]->over->args.items[WINDOW_PARTITION]->args;
    node_list order = nodes.items[0]->over->args.items[WINDOW_ORDER]->args;
    node_list needed = nodes_joined(compiler, partition, plan_subjects(compiler, order));
    for (uint32_t i = 0; i < nodes.count; i++) {
        struct node *node = nodes.items[i];
        needed = nodes_joined(compiler, nodes_joined(compiler, needed, node->args),
                              (node_list){&node->filter, node->filter != nullptr});
    }
    input = plan_prepare(compiler, input, needed);
    struct window_call *calls = compiler_new(compiler, struct window_call, nodes.count);
    for (uint32_t i = 0; i < nodes.count; i++)
        calls[i] = place_call(compiler, &input, nodes.items[i]);

    struct key key = {compiler_new(compiler, struct key_part, partition.count + order.count), 0};
    for (; key.count < partition.count + order.count; key.count++) {
        uint32_t column = column_of(compiler, &input, needed.items[key.count]);
        key.parts[key.count] = plan_key_part(
            &input, column, key.count < partition.count ? nullptr : order.items[key.count - partition.count]);
    }
    const struct schema *schema = &input.plan->schema;
    if (key_resolve(&key, &schema, 1, true, compiler->err) < 0)
        compiler_abort(compiler);
    struct window_options options = {key, partition.count, calls, nodes.count};
    if (nodes.items[0]->top && order.count)
        input.plan = compiler_need(
            compiler, window_prune_plan(compiler->arena, input.plan, &options, nodes.items[0]->top, compiler->err));
    struct sort_options sorting = {.key = key, .limit = UINT64_MAX};
    if (key.count)
        input.plan =
            compiler_need(compiler, sort_plan(compiler->arena, &input.plan, 1, nullptr, &sorting, compiler->err));
    return append_calls(compiler, input, &options, nodes);
}

struct finding {
    struct compiler *compiler;
    node_list held, calls;
};

static enum visit list_call(void *context, struct node *node)
{
    struct finding *finding = context;
    if (node->over && node_position(finding->held, node) < 0 && node_position(finding->calls, node) < 0 &&
        read_call(node, &(struct window_call){}))
        list_push(finding->compiler, finding->calls, node);
    return node->over || node->select ? VISIT_PAST : VISIT_INTO;
}

/* The last call goes first, so that the rows end in the order of the first, as in SQLite. */
struct relation plan_windows(struct compiler *compiler, struct relation input, node_list nodes)
{
    struct finding finding = {compiler, input.columns, {}};
    for (uint32_t i = 0; i < nodes.count; i++)
        node_find(nodes.items[i], list_call, &finding);
    for (node_list waiting = finding.calls; waiting.count;) {
        node_list together = {}, later = {};
        for (uint32_t i = 0; i < waiting.count; i++) {
            bool fits =
                together.count < WINDOW_MAX_CALLS && same_sort(waiting.items[i], waiting.items[waiting.count - 1]);
            node_list *list = fits ? &together : &later;
            list_push(compiler, *list, waiting.items[i]);
        }
        input = add_window(compiler, input, together);
        waiting = later;
    }
    return input;
}

struct relation plan_rowid(struct compiler *compiler, struct relation input, struct node *rowid)
{
    struct window_call *call = compiler_new(compiler, struct window_call, 1);
    *call = (struct window_call){WINDOW_ROW_NUMBER,
                                 {COLUMN_MISSING, COLUMN_MISSING},
                                 .result = {.name = rowid->name, .type = expr_type(translate_shadow(compiler, rowid))}};
    struct window_options options = {
        .key.parts = compiler_new(compiler, struct key_part, 0), .calls = call, .call_count = 1};
    return append_calls(compiler, input, &options, (node_list){&rowid, 1});
}
