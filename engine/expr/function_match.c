/* LIKE and GLOB. A constant pattern that is plain text, perhaps with % at either end, is matched a word at a time.
 * Any other goes to SQLite's own matchers, without the cost of a statement. */
#include "engine/expr/function.h"
#include "engine/expr/words.h"

/* Longer patterns go through a statement, which knows SQLite's limit. */
#define PATTERN_MAX 1000

static enum function_outcome match_in_sqlite(struct function_call *call, bool glob)
{
    struct span pattern = call->args[0].bytes, text = call->args[1].bytes;
    if (pattern.size > PATTERN_MAX)
        return FUNCTION_DEFERRED;
    char *pattern_copy = evaluator_alloc(call->evaluator, pattern.size + text.size + 2);
    if (!pattern_copy)
        return FUNCTION_FAILED;
    char *text_copy = pattern_copy + pattern.size + 1;
    *(char *)mempcpy(pattern_copy, pattern.data, pattern.size) = '\0';
    *(char *)mempcpy(text_copy, text.data, text.size) = '\0';
    int differs = glob ? sqlite3_strglob(pattern_copy, text_copy) : sqlite3_strlike(pattern_copy, text_copy, 0);
    return function_return(call, sql_integer(!differs));
}

enum function_outcome function_like(struct function_call *call)
{
    return match_in_sqlite(call, false);
}

enum function_outcome function_glob(struct function_call *call)
{
    return match_in_sqlite(call, true);
}

struct literal {
    struct span text;
    bool any_before, any_after;
    uint64_t head, head_mask; /* its first bytes in lower case */
};

static bool find_literal(struct span pattern, struct literal *out)
{
    out->any_before = pattern.size && pattern.data[0] == '%';
    out->any_after = pattern.size > 1 && pattern.data[pattern.size - 1] == '%';
    out->text = (struct span){pattern.data + out->any_before, pattern.size - out->any_before - out->any_after};
    out->head_mask = word_mask(out->text.size);
    out->head = word_turn_case(load64(out->text.data), 'A') & out->head_mask;
    return pattern.size <= PATTERN_MAX && text_is_plain(pattern, true) &&
           !memchr(out->text.data, '%', out->text.size) && !memchr(out->text.data, '_', out->text.size);
}

ALWAYS_INLINE bool stands_at(const struct literal *literal, const char *at)
{
    bool same = (word_turn_case(load64(at), 'A') & literal->head_mask) == literal->head;
    for (size_t done = 8; done < literal->text.size && same; done += 8)
        same = !((word_turn_case(load64(at + done), 'A') ^ word_turn_case(load64(literal->text.data + done), 'A')) &
                 word_mask(literal->text.size - done));
    return same;
}

/* Tries only the places that have its first two bytes, give or take the bit for case. */
ALWAYS_INLINE bool occurs_in(const struct literal *literal, const char *text, size_t places)
{
    const uint64_t case_bits = WORD_ONES * 0x20, first = WORD_ONES * (literal->head & 0xff);
    const uint64_t second = WORD_ONES * (literal->head >> 8 & 0xff),
                   if_second = literal->text.size > 1 ? UINT64_MAX : 0;
    for (size_t done = 0; done < places; done += 8) {
        uint64_t unlike = (load64(text + done) ^ first) | ((load64(text + done + 1) ^ second) & if_second);
        for (uint64_t marks = word_nuls(unlike & ~case_bits) & word_mask(places - done); marks; marks &= marks - 1)
            if (stands_at(literal, text + done + __builtin_ctzll(marks) / 8))
                return true;
    }
    return !literal->text.size;
}

ALWAYS_INLINE bool matches(const struct literal *literal, struct span text)
{
    if (unlikely(!text_is_plain(text, false)))
        text.size = strnlen(text.data, text.size);
    if (text.size < literal->text.size)
        return false;
    size_t spare = text.size - literal->text.size;
    if (literal->any_before && literal->any_after)
        return occurs_in(literal, text.data, spare + 1);
    return stands_at(literal, text.data + (literal->any_before ? spare : 0)) &
           (literal->any_before | literal->any_after | !spare);
}

bool function_like_batch(const struct expr *call, struct values *const *args, struct values *result)
{
    struct literal literal;
    if (!call->args[0]->constant || args[0]->classes[0] != SQL_CLASS_TEXT || !values_only(args[1], SQL_CLASS_TEXT) ||
        !find_literal(values_span(args[0], 0), &literal))
        return false;
    const struct values texts = *args[1], truths = *result;
    for (uint32_t i = 0; i < texts.count; i++) {
        truths.classes[i] = texts.classes[i] == SQL_CLASS_NULL ? SQL_CLASS_NULL : SQL_CLASS_INTEGER;
        truths.integers[i] = texts.classes[i] != SQL_CLASS_NULL && matches(&literal, values_span(&texts, i));
    }
    result->seen = (texts.seen & SEEN_NULL) | MAY_INTEGER;
    return true;
}
