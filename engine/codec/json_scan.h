/* Finding and checking JSON values in place, as RFC 8259 defines them. Nothing is allocated or decoded, and UTF-8 is
 * left to the caller. The text must end with a NUL, and have MEMORY_SLACK after that.
 * It uses the vector level of the file that includes it, so hot loops belong in a *_kernel.c. */
#ifndef ROWFS_JSON_SCAN_H
#define ROWFS_JSON_SCAN_H
#include "engine/base/vector.h"

#define JSON_MAX_DEPTH 512

enum json_token_kind { TOKEN_NULL, TOKEN_STRING, TOKEN_NUMBER, TOKEN_BOOLEAN, TOKEN_NESTED };

struct json_token {
    struct span text; /* as written, but a string is without its quotes */
    enum json_token_kind kind;
    bool escapes; /* a string has a backslash: see json_string_unescape */
    bool commas;  /* a string has a comma */
};

struct json_scan {
    bool multiline;        /* LF is white space; otherwise it ends the text, as in JSON Lines */
    const char *problem;   /* once a call has returned nullptr: what is wrong, */
    const char *failed_at; /* and where */
};

static inline const char *json_scan_fail(struct json_scan *scan, const char *at, const char *problem)
{
    scan->problem = *at == '\0' || (*at == '\n' && !scan->multiline) ? "it ends too soon" : problem;
    scan->failed_at = at;
    return nullptr;
}

/* Each of these takes where something starts, and returns where it ends, or nullptr if it is not valid. */

ALWAYS_INLINE const char *json_scan_space(const struct json_scan *scan, const char *at)
{
    while ((unsigned char)*at <= ' ' && (*at == ' ' || *at == '\t' || *at == '\r' || (*at == '\n' && scan->multiline)))
        at++;
    return at;
}

static inline const char *json_scan_escape(struct json_scan *scan, const char *at)
{
    if (at[1] && strchr("\"\\/bfnrt", at[1]))
        return at + 2;
    bool hex = at[1] == 'u';
    for (int i = 2; hex && i < 6; i++)
        hex = (unsigned)(at[i] - '0') <= 9 || (unsigned)((at[i] | 0x20) - 'a') <= 5;
    return hex ? at + 6 : json_scan_fail(scan, at, "a string has an unknown escape");
}

#if defined(SIMD_WITH_AVX512) || defined(SIMD_WITH_AVX2)
/* Where the first quote, backslash, comma or control byte is, or 32. The next value cannot be found before this is
 * known, and one narrow mask arrives in half the time of several wide ones. */
ALWAYS_INLINE size_t json_first_special(const char *at)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
    __m256i marks = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')) | _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(','));
    __m256i others = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')) |
                     _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(0x1f)), bytes);
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8(marks | others));
}
#else
/* The same in eight bytes, or 8. Subtracting borrows from a byte's top bit, first at the lowest byte that is less. */
ALWAYS_INLINE size_t json_first_special(const char *at)
{
    const uint64_t ones = 0x0101010101010101, bytes = load64(at);
    uint64_t less = ((bytes ^ '"' * ones) - ones) | ((bytes ^ ',' * ones) - ones) | ((bytes ^ '\\' * ones) - ones) |
                    (bytes - ' ' * ones);
    less &= ~bytes & 0x80 * ones;
    return less ? (size_t)__builtin_ctzll(less) / 8 : 8;
}
#endif

/* `at` is the opening quote. */
ALWAYS_INLINE const char *json_scan_string(struct json_scan *scan, const char *at, struct json_token *token)
{
    const char *start = ++at;
    at += json_first_special(at);
    uint64_t commas = 0;
    bool escapes = false;
    while (unlikely(*at != '"')) {
        vector bytes = vector_load(at);
        uint64_t stops = vector_equal(bytes, '"') | vector_equal(bytes, '\\') | vector_between(bytes, 0, 0x1f);
        commas |= vector_equal(bytes, ',') & (stops ^ (stops - 1));
        if (unlikely(!stops)) {
            at += 64;
            continue;
        }
        at += __builtin_ctzll(stops);
        if (*at == '"')
            break;
        if (*at != '\\')
            return json_scan_fail(scan, at, "a string has a control character or no closing quote");
        escapes = true;
        if (!(at = json_scan_escape(scan, at)))
            return nullptr;
    }
    *token = (struct json_token){{start, (size_t)(at - start)}, TOKEN_STRING, escapes, commas != 0};
    return at + 1;
}

/* One digit or more. */
ALWAYS_INLINE const char *json_scan_digits(struct json_scan *scan, const char *start)
{
    for (const char *at = start;; at += 8) {
        uint64_t values = load64(at) ^ 0x3030303030303030;
        uint64_t others = (values | (values + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
        if (likely(others)) {
            at += __builtin_ctzll(others) / 8;
            return likely(at > start)
                       ? at
                       : json_scan_fail(scan, at, "a value is not a string, number, true, false or null");
        }
    }
}

ALWAYS_INLINE const char *json_scan_number(struct json_scan *scan, const char *at)
{
    const char *whole = at + (*at == '-');
    if (!(at = json_scan_digits(scan, whole)))
        return nullptr;
    if (unlikely(*whole == '0' && at > whole + 1))
        return json_scan_fail(scan, whole, "a number has a leading zero");
    if (*at == '.' && !(at = json_scan_digits(scan, at + 1)))
        return nullptr;
    return unlikely((*at | 0x20) == 'e') ? json_scan_digits(scan, at + 1 + (at[1] == '+' || at[1] == '-')) : at;
}

/* Any value but an array or object. */
ALWAYS_INLINE const char *json_scan_scalar(struct json_scan *scan, const char *at, struct json_token *token)
{
    if (*at == '"')
        return json_scan_string(scan, at, token);
    const char *end;
    enum json_token_kind kind = TOKEN_BOOLEAN;
    if (*at <= '9') {
        kind = TOKEN_NUMBER;
        end = json_scan_number(scan, at);
    } else if (load32(at) == load32("null")) {
        kind = TOKEN_NULL;
        end = at + 4;
    } else if (load32(at) == load32("true")) {
        end = at + 4;
    } else {
        end = load32(at) == load32("fals") && at[4] == 'e' ? at + 5 : json_scan_digits(scan, at);
    }
    *token = (struct json_token){.text = {at, end ? (size_t)(end - at) : 0}, .kind = kind};
    return end;
}

/* A member's name and its colon, with the space around them. */
ALWAYS_INLINE const char *json_scan_key(struct json_scan *scan, const char *at, struct json_token *key)
{
    at = json_scan_space(scan, at);
    if (*at != '"')
        return json_scan_fail(scan, at, "a key in double quotes is expected");
    if (!(at = json_scan_string(scan, at, key)))
        return nullptr;
    at = json_scan_space(scan, at);
    return *at == ':' ? json_scan_space(scan, at + 1) : json_scan_fail(scan, at, "a colon is expected");
}

/* `at` is the opening bracket of an array or object that stands inside `outer` others. */
static inline const char *json_scan_nested(struct json_scan *scan, const char *at, unsigned outer)
{
    char closers[JSON_MAX_DEPTH];
    unsigned depth = 0;
    struct json_token token;
    for (;;) { /* a value starts here */
        bool opens = *at == '[' || *at == '{';
        if (opens && outer + depth >= JSON_MAX_DEPTH)
            return json_scan_fail(scan, at, "it is nested more than 512 deep");
        if (opens)
            closers[depth++] = *at++ == '[' ? ']' : '}';
        else if (!(at = json_scan_scalar(scan, at, &token)) || !depth)
            return at;
        for (at = json_scan_space(scan, at); *at == closers[depth - 1]; at = json_scan_space(scan, at + 1)) {
            if (--depth == 0)
                return at + 1;
            opens = false;
        }
        if (!opens && *at++ != ',')
            return json_scan_fail(scan, at - 1, "a comma or a closing bracket is expected");
        if (!(at = closers[depth - 1] == '}' ? json_scan_key(scan, at, &token) : json_scan_space(scan, at)))
            return nullptr;
    }
}

/* Any value, with no space before it, that stands inside `outer` arrays and objects. */
ALWAYS_INLINE const char *json_scan_value(struct json_scan *scan, const char *at, unsigned outer,
                                          struct json_token *token)
{
    if (likely((*at | 0x20) != '{')) /* nor '[' */
        return json_scan_scalar(scan, at, token);
    const char *end = json_scan_nested(scan, at, outer);
    *token = (struct json_token){.text = {at, end ? (size_t)(end - at) : 0}, .kind = TOKEN_NESTED};
    return end;
}
#endif
