/* The bytes of a key, and key_encode for hot loops: the same bytes, with the common cells handled in line.
 *
 * A part starts with a tag. A number below 10^18 has its whole part in as few bytes as hold it, counted in the tag;
 * then, if it has any, 16 decimals; then, if it has more, the rest in scientific form. A low bit in each piece
 * says that another follows. Text ends with a 0, and has its own 0s and 1s escaped. A negative number is its
 * magnitude with every bit turned, and so is a descending part. */
#ifndef ROWFS_KEY_INLINE_H
#define ROWFS_KEY_INLINE_H
#include "engine/value/key.h"
#include "engine/value/number.h"

enum key_tag {
    KEY_TAG_NULL_FIRST = 0x00,
    KEY_TAG_NUMBER = 0x80, /* plus the size of the whole part */
    KEY_TAG_HUGE = 0x90,
    KEY_TAG_DATE = 0xa0,
    KEY_TAG_TEXT = 0xc0,
    KEY_TAG_BLOB = 0xd0,
    KEY_TAG_NULL_LAST = 0xff,
};

#define KEY_WHOLE_DIGITS 18
#define KEY_DECIMALS 16

/* Which short way serves a part's cells. Choose it once, outside the loop. */
enum key_path { KEY_PATH_GENERAL, KEY_PATH_INTEGER, KEY_PATH_DECIMAL, KEY_PATH_TEXT };

static inline enum key_path key_path_of(const struct key_part *part)
{
    if (part->mode == KEY_NUMBER && part->type.plain && part->type.kind == TYPE_INTEGER)
        return KEY_PATH_INTEGER;
    if (part->mode == KEY_NUMBER && part->type.plain && part->type.kind == TYPE_NUMBER)
        return KEY_PATH_DECIMAL;
    if (part->mode == KEY_TEXT && part->type.kind == TYPE_TEXT && !part->ignore_case && !part->trim)
        return KEY_PATH_TEXT;
    return KEY_PATH_GENERAL;
}

/* Eight bytes of a key, as a number that orders as they do. */
ALWAYS_INLINE uint64_t key_word(const char *bytes)
{
    return __builtin_bswap64(load64(bytes));
}

/* Keeps the low `size` bytes of value, from 1 to 8, but writes 8. */
ALWAYS_INLINE char *key_put_bytes(char *to, uint64_t value, unsigned size)
{
    store64(to, __builtin_bswap64(value << (64 - 8 * size)));
    return to + size;
}

/* `turn` is all ones to reverse the order, else 0. */
ALWAYS_INLINE char *key_put_whole(char *to, uint64_t whole, bool has_decimals, uint64_t turn)
{
    uint64_t value = whole * 2 + has_decimals;
    unsigned size = (71 - (unsigned)__builtin_clzll(value | 1)) / 8;
    *to = (char)((KEY_TAG_NUMBER + size) ^ turn);
    return key_put_bytes(to + 1, value ^ turn, size);
}

ALWAYS_INLINE char *key_put_integer(char *to, int64_t value, uint64_t turn)
{
    return key_put_whole(to, (uint64_t)(value < 0 ? -value : value), false, turn ^ -(uint64_t)(value < 0));
}

ALWAYS_INLINE char *key_put_decimals(char *to, uint64_t decimals, bool has_more, uint64_t turn)
{
    return key_put_bytes(to, (decimals * 2 + has_more) ^ turn, 7);
}

/* A cell without its outer quotes. Any in it are still doubled, which changes neither order nor equality. */
ALWAYS_INLINE struct span key_text_of(struct span cell)
{
    return unlikely(cell_is_quoted(cell)) ? (struct span){cell.data + 1, cell.size - 2} : cell;
}

/* Marks the lowest byte below `limit`, and perhaps some after it. */
ALWAYS_INLINE uint64_t key_bytes_below(uint64_t word, uint8_t limit)
{
    return (word - 0x0101010101010101 * limit) & ~word & 0x8080808080808080;
}

/* How many digits start a plain number, after its sign. Its point and its separator are the only bytes below '0'. */
ALWAYS_INLINE size_t key_whole_size(const char *digits)
{
    size_t size = 0;
    uint64_t others;
    while (!(others = key_bytes_below(load64(digits + size), '0')))
        size += 8;
    return size + (size_t)__builtin_ctzll(others) / 8;
}

/* The next two return nullptr for a cell that needs the general way. */
ALWAYS_INLINE char *key_put_plain_decimal(char *to, struct span cell, uint64_t turn)
{
    static const uint64_t scale[KEY_DECIMALS] = {1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8,
                                                 1e7,  1e6,  1e5,  1e4,  1e3,  1e2,  1e1, 1};
    bool negative = cell.data[0] == '-';
    const char *digits = cell.data + negative;
    size_t size = cell.size - negative, point = key_whole_size(digits);
    size_t places = point < size ? size - point - 1 : 0;
    if (unlikely(point - 1 >= KEY_WHOLE_DIGITS || places > KEY_DECIMALS))
        return nullptr;
    uint64_t whole = (uint64_t)integer_parse_plain((struct span){digits, point}), decimals = 0;
    if (places)
        decimals = (uint64_t)integer_parse_plain((struct span){digits + point + 1, places}) * scale[places - 1];
    turn ^= -(uint64_t)(negative && (whole | decimals));
    to = key_put_whole(to, whole, decimals, turn);
    return decimals ? key_put_decimals(to, decimals, false, turn) : to;
}

ALWAYS_INLINE char *key_put_plain_text(char *to, struct span cell, uint64_t turn)
{
    cell = key_text_of(cell);
    uint64_t escapes = 0, low, high;
    size_t done = 0;
    *to++ = (char)(KEY_TAG_TEXT ^ turn);
    for (;; done += 16) {
        low = load64(cell.data + done);
        high = load64(cell.data + done + 8);
        store64(to + done, low ^ turn);
        store64(to + done + 8, high ^ turn);
        if (done + 16 >= cell.size)
            break;
        escapes |= key_bytes_below(low, 2) | key_bytes_below(high, 2);
    }
    if (unlikely(escapes | key_bytes_below(low, 2) | key_bytes_below(high, 2)))
        for (done = escapes ? 0 : done; done < cell.size; done++) /* it may have been a byte after the cell */
            if ((uint8_t)cell.data[done] < 2)
                return nullptr;
    to[cell.size] = (char)turn;
    return to + cell.size + 1;
}

/* key_encode for a cell that lies in a chunk. */
ALWAYS_INLINE char *key_put(char *to, const struct key_part *part, enum key_path path, struct span cell)
{
    uint64_t turn = -(uint64_t)part->descending;
    char *end = nullptr;
    if (unlikely(!cell.size)) {
        *to = (char)(part->nulls_first ? KEY_TAG_NULL_FIRST : KEY_TAG_NULL_LAST);
        return to + 1;
    }
    if (path == KEY_PATH_INTEGER)
        return key_put_integer(to, integer_parse_plain(cell), turn);
    if (path == KEY_PATH_TEXT)
        end = key_put_plain_text(to, cell, turn);
    else if (path == KEY_PATH_DECIMAL ||
             (part->mode == KEY_NUMBER && part->type.kind == TYPE_NUMBER && number_looks_plain(cell, &part->type)))
        end = key_put_plain_decimal(to, cell, turn);
    return likely(end) ? end : key_encode(to, part, cell);
}
#endif
