#include "engine/ops/sort/shortlist.h"

#include "engine/ops/sort/integers_kernel.h"
#include "engine/ops/sort/radix_kernel.h"
#include "engine/value/key_inline.h"

#define ENCODED_AT_ONCE 128 /* reading a key as soon as its bytes are written would wait for them */

/* The first eight bytes, filled up with zeros. */
ALWAYS_INLINE uint64_t leading_word(const char *bytes, size_t size)
{
    size_t half = 4 * MIN(size, 8);
    return key_word(bytes) & ~(UINT64_MAX >> half >> half);
}

static void choose_prefix(struct shortlist *shortlist, const struct chunk *chunk, uint32_t field)
{
    struct span model = key_text_of(chunk_cell(chunk, 0, field));
    size_t size = MIN(model.size, SHORTLIST_PREFIX);
    for (uint32_t row = 1; row < chunk->rows && size; row++) {
        struct span text = key_text_of(chunk_cell(chunk, row, field));
        while (text.size && size && (text.size < size || memcmp(text.data, model.data, size) != 0))
            size--;
    }
    memcpy(shortlist->prefix, model.data, size);
    shortlist->prefix_size = size;
}

ALWAYS_INLINE uint64_t text_lead(const struct shortlist *shortlist, struct span text)
{
    size_t size = shortlist->prefix_size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = leading_word(text.data + at, MIN(size, text.size) - at),
                 model = key_word(shortlist->prefix + at);
        if (unlikely(word != model || text.size < MIN(size, at + 8)))
            return word > model ? UINT64_MAX : 0;
    }
    return leading_word(text.data + size, text.size - size);
}

/* The digits of YYYY-MM-DD. */
ALWAYS_INLINE uint64_t date_lead(const char *text)
{
    return (key_word(text) & 0xffffffff00000000) | (key_word(text + 2) >> 8 & 0xffff0000) |
           (key_word(text + 2) & 0xffff);
}

/* The size of the whole part, above the first seven bytes. Zeros, the point and the end of the cell all give 0. */
ALWAYS_INLINE uint64_t decimal_lead(struct span cell)
{
    bool negative = cell.data[0] == '-';
    const char *digits = cell.data + negative;
    uint64_t bytes = leading_word(digits, cell.size - negative) >> 8, is_digit = bytes >> 4 & 0x0101010101010101;
    uint64_t size = (key_whole_size(digits) - 1) << 56 | (bytes & is_digit * 0x0f);
    return ((uint64_t)1 << 63) + (negative ? -size : size);
}

/* Each of these two returns the least lead. They copy the chunk, which the leads cannot then be taken to overwrite. */
ALWAYS_INLINE uint64_t read_leads(struct shortlist *shortlist, const struct key_part *part, struct chunk chunk,
                                  uint32_t field, enum type_kind kind)
{
    uint64_t *leads = (uint64_t *)shortlist->leads.data, least = UINT64_MAX;
    uint64_t turn = -(uint64_t)part->descending, null = part->nulls_first ? 0 : UINT64_MAX;
    for (uint32_t row = 0; row < chunk.rows; row++) {
        struct span cell = chunk_cell(&chunk, row, field);
        uint64_t lead = null;
        if (likely(cell.size))
            lead = turn ^ (kind == TYPE_DATE     ? date_lead(cell.data)
                           : kind == TYPE_NUMBER ? decimal_lead(cell)
                                                 : text_lead(shortlist, key_text_of(cell)));
        leads[row] = lead;
        least = MIN(least, lead);
    }
    return least;
}

static uint64_t encode_leads(struct shortlist *shortlist, const struct key_part *part, struct chunk chunk,
                             uint32_t field)
{
    uint64_t *leads = (uint64_t *)shortlist->leads.data, least = UINT64_MAX;
    enum key_path path = key_path_of(part);
    for (uint32_t first = 0; first < chunk.rows; first += ENCODED_AT_ONCE) {
        uint32_t count = MIN(ENCODED_AT_ONCE, chunk.rows - first);
        char *starts[ENCODED_AT_ONCE + 1];
        starts[0] = shortlist->scratch.data;
        for (uint32_t i = 0; i < count; i++)
            starts[i + 1] = key_put(starts[i], part, path, chunk_cell(&chunk, first + i, field));
        for (uint32_t i = 0; i < count; i++) {
            leads[first + i] = leading_word(starts[i], (size_t)(starts[i + 1] - starts[i]));
            least = MIN(least, leads[first + i]);
        }
    }
    return least;
}

static int find_leads(struct shortlist *shortlist, const struct key_part *part, const struct chunk *chunk,
                      uint32_t field, uint64_t *least, struct error *err)
{
    struct account *memory = &chunk->run->memory;
    if (buffer_reserve(&shortlist->leads, memory, chunk->rows * (sizeof(uint64_t) + sizeof(uint32_t)), err) < 0)
        return -1;
    if (key_path_of(part) == KEY_PATH_INTEGER) {
        *least = SIMD_CALL(integers_read)(chunk, field, part, 0, chunk->rows, (uint64_t *)shortlist->leads.data).least;
    } else if (key_path_of(part) == KEY_PATH_TEXT) {
        if (!shortlist->started)
            choose_prefix(shortlist, chunk, field);
        *least = read_leads(shortlist, part, *chunk, field, TYPE_TEXT);
    } else if (part->mode == KEY_DATE && part->type.kind == TYPE_DATE && part->type.plain) {
        *least = read_leads(shortlist, part, *chunk, field, TYPE_DATE);
    } else if (key_path_of(part) == KEY_PATH_DECIMAL) {
        *least = read_leads(shortlist, part, *chunk, field, TYPE_NUMBER);
    } else {
        size_t size = key_bound(part, chunk->size) + ENCODED_AT_ONCE * key_bound(part, 0);
        if (buffer_reserve(&shortlist->scratch, memory, size, err) < 0)
            return -1;
        *least = encode_leads(shortlist, part, *chunk, field);
    }
    return 0;
}

/* In ordered input every chunk may beat the last, but then the rows at one of its ends give a close bound. */
static uint64_t bound_from_ends(const uint64_t *leads, uint32_t rows, uint64_t limit)
{
    uint64_t front = 0, back = 0;
    for (size_t i = 0; i < limit; i++) {
        front = MAX(front, leads[i]);
        back = MAX(back, leads[rows - 1 - i]);
    }
    return MIN(front, back);
}

/* Keeps the K least leads, which for a unique sort must be distinct, and lowers the bound to the last of them. */
static int tighten(struct shortlist *shortlist, const struct sort_task *task, struct error *err)
{
    struct buffer *least = &shortlist->least;
    size_t count = least->size / sizeof(uint64_t), kept = 0;
    if (count < 2 * task->limit)
        return 0;
    if (buffer_reserve(least, &task->run->memory, least->size, err) < 0)
        return -1;
    uint64_t *leads = (uint64_t *)least->data;
    SIMD_CALL(radix_sort_words)(leads, leads + count, count);
    for (size_t i = 0; i < count && kept < task->limit; i++)
        if (!task->unique || !kept || leads[i] != leads[kept - 1])
            leads[kept++] = leads[i];
    if (kept && kept == task->limit)
        shortlist->bound = MIN(shortlist->bound, leads[kept - 1]);
    least->size = kept * sizeof *leads;
    return 0;
}

int shortlist_rows(struct shortlist *shortlist, const struct sort_task *task, const struct key_part *part,
                   const struct chunk *chunk, uint32_t field, const uint32_t **rows, uint32_t *count, struct error *err)
{
    uint64_t least;
    if (find_leads(shortlist, part, chunk, field, &least, err) < 0 ||
        buffer_reserve(&shortlist->least, &task->run->memory, chunk->rows * sizeof least, err) < 0)
        return -1;
    uint64_t *leads = (uint64_t *)shortlist->leads.data, bound = shortlist->started ? shortlist->bound : UINT64_MAX;
    uint32_t *list = (uint32_t *)(leads + chunk->rows), found = 0;
    if (least <= bound) {
        if (!task->unique && task->limit <= chunk->rows / 2)
            bound = MIN(bound, bound_from_ends(leads, chunk->rows, task->limit));
        for (uint32_t row = 0, end = chunk->rows; row < end; row++) {
            list[found] = row;
            found += leads[row] <= bound;
        }
    }
    uint64_t *kept = (uint64_t *)(shortlist->least.data + shortlist->least.size);
    for (uint32_t i = 0; i < found; i++)
        kept[i] = leads[list[i]];
    shortlist->least.size += found * sizeof *kept;
    shortlist->bound = bound;
    shortlist->started = true;
    *rows = list;
    *count = found;
    return tighten(shortlist, task, err);
}

void shortlist_release(struct shortlist *shortlist)
{
    buffer_release(&shortlist->least);
    buffer_release(&shortlist->leads);
    buffer_release(&shortlist->scratch);
}
