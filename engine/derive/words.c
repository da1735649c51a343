#include "engine/derive/words.h"

#include <libstemmer.h>
#include <stdlib.h>
#include <utf8proc.h>

/* In order, for bsearch. docs/derived.md lists them. */
const char words_stopped[WORDS_STOPPED][8] = {"a",     "an",    "and",  "are",  "as", "at",   "be",   "but",   "by",
                                              "for",   "if",    "in",   "into", "is", "it",   "no",   "not",   "of",
                                              "on",    "or",    "s",    "such", "t",  "that", "the",  "their", "then",
                                              "there", "these", "they", "this", "to", "was",  "will", "with"};

static int compare_words(const void *word, const void *listed)
{
    return strcmp(word, listed);
}

/* An accent that is written apart belongs to the letter before it. */
static bool continues_word(int32_t character, bool started)
{
    if (character < 0x80)
        return (unsigned)((character | 0x20) - 'a') < 26;
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= (started ? UTF8PROC_CATEGORY_ME : UTF8PROC_CATEGORY_LO);
}

/* Leaves the next run of letters in words->lower, with a NUL after it. */
static int take_letters(struct words *words, struct account *memory, struct span *text, struct error *err)
{
    struct buffer *lower = &words->lower;
    lower->size = 0;
    while (text->size) {
        int32_t character = (uint8_t)text->data[0];
        ssize_t size =
            character < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)text->data, (ssize_t)text->size, &character);
        size = MAX(size, 1);
        *text = (struct span){text->data + size, text->size - (size_t)size};
        if (!continues_word(character, lower->size)) {
            if (lower->size)
                break;
            continue;
        }
        if (buffer_reserve(lower, memory, 4, err) < 0)
            return -1;
        if (character < 0x80)
            lower->data[lower->size++] = (char)(character | 0x20);
        else
            lower->size +=
                (size_t)utf8proc_encode_char(utf8proc_tolower(character), (uint8_t *)lower->data + lower->size);
        lower->data[lower->size] = '\0';
    }
    return lower->size > 0;
}

int words_next(struct words *words, struct account *memory, struct span *text, struct span *word, struct error *err)
{
    int status;
    do
        status = take_letters(words, memory, text, err);
    while (status > 0 &&
           bsearch(words->lower.data, words_stopped, WORDS_STOPPED, sizeof *words_stopped, compare_words));
    if (status <= 0)
        return status;
    if (!words->stemmer && !(words->stemmer = sb_stemmer_new("porter", "UTF_8")))
        return error_no_memory(err);
    const sb_symbol *stem =
        sb_stemmer_stem(words->stemmer, (const sb_symbol *)words->lower.data, (int)words->lower.size);
    if (!stem)
        return error_no_memory(err);
    *word = (struct span){(const char *)stem, (size_t)sb_stemmer_length(words->stemmer)};
    return 1;
}

void words_release(struct words *words)
{
    sb_stemmer_delete(words->stemmer);
    buffer_release(&words->lower);
    words->stemmer = nullptr;
}
