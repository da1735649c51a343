/* Spark has no stemmer, so the steps of Porter's are written as patterns. A y that is a consonant is Y meanwhile. */
#include "engine/spark/translate/words.h"

#include "engine/derive/words.h"

#define VOWEL "[aeiouy]"
#define CONSONANT "[^aeiouy]"
#define SYLLABLE CONSONANT "*+" VOWEL "++" CONSONANT
#define SHORT_END CONSONANT VOWEL "[^aeiouywxY]"

/* Replaces the longest of the suffixes, if what stands before it starts with so many syllables. */
static const char *change_suffix(struct script *script, const char *word, const char *suffixes, int syllables,
                                 const char *replacement)
{
    const char *suffix = script_fill(script, "regexp_extract(@1, '(?:@2)$', 0)", "@1", suffixes);
    const char *change =
        script_printf(script,
                      "IF(@2 != '' AND left(@1, length(@1) - length(@2)) RLIKE '^(?:" SYLLABLE "){%d}', "
                      "left(@1, length(@1) - length(@2)) || %s, @1)",
                      syllables, replacement);
    return script_fill(script, script_fill(script, change, "@1", suffix), word);
}

static const char *drop_ending(struct script *script, const char *word)
{
    const char *mended = script_fill(script,
                                     "CASE WHEN @1 RLIKE '(at|bl|iz)$|^" CONSONANT "*" SHORT_END "$' THEN @1 || 'e' "
                                     "ELSE regexp_replace(@1, '([bdfgmnprt])\\\\1$', '$1') END",
                                     "regexp_replace(@1, '(?:ed|ing)$', '')");
    return script_fill(script,
                       script_printf(script,
                                     "CASE WHEN endswith(@1, 'eed') THEN regexp_replace(@1, '^(" SYLLABLE
                                     ".*ee)d$', '$1') "
                                     "WHEN @1 RLIKE '^" CONSONANT "*+" VOWEL ".*(ed|ing)$' THEN %s ELSE @1 END",
                                     mended),
                       word);
}

static const char *stem(struct script *script, const char *word)
{
    word = script_fill(
        script, "regexp_replace(regexp_replace(@1, '(^|" VOWEL ")y', '$1Y'), '(?:(ss|i)es|(ss)|s)$', '$1$2')", word);
    word = script_fill(script, "regexp_replace(@1, '^(" CONSONANT "*+" VOWEL ".*)[yY]$', '$1i')",
                       drop_ending(script, word));
    word = change_suffix(
        script, word,
        "a?tional|[ae]nci|abli|entli|eli|izer|(?:iz)?ation|ator|alli|alism|aliti|(?:ful|ous|ive)ness|ousli|iviti|"
        "biliti",
        1,
        "decode(@2, 'tional', 'tion', 'enci', 'ence', 'anci', 'ance', 'abli', 'able', 'entli', 'ent', 'eli', 'e', "
        "'izer', 'ize', 'ization', 'ize', 'ational', 'ate', 'ation', 'ate', 'ator', 'ate', 'fulness', 'ful', "
        "'ousli', 'ous', 'ousness', 'ous', 'iveness', 'ive', 'iviti', 'ive', 'biliti', 'ble', 'al')");
    word = change_suffix(script, word, "alize|icate|iciti|ical|ative|ful|ness", 1,
                         "decode(left(@2, 2), 'al', 'al', 'ic', 'ic', '')");
    word = change_suffix(script, word, "al|[ae]nce|er|ic|[ai]ble|ant|e?ment|ent|(?<=[st])ion|ous?|ism|ate|iti|ive|ize",
                         2, "''");
    word = script_fill(script,
                       "regexp_replace(@1, '^((?:" SYLLABLE "){2}.*|" SYLLABLE ".*(?<!" SHORT_END "))e$', '$1')", word);
    return script_fill(script, "replace(regexp_replace(@1, '^((?:" SYLLABLE "){2}.*(?<=l))l$', '$1'), 'Y', 'y')", word);
}

const char *words_sql(struct script *script, const char *text)
{
    struct texts stopped = {};
    for (size_t i = 0; i < WORDS_STOPPED; i++)
        texts_add(script, &stopped, script_literal(script, span_of(words_stopped[i])));
    /* Java lowers these two letters by their context, and may not know the newest. */
    const char *lower = script_fill(
        script, "IF(@1 RLIKE '[\\\\p{Cn}&&[^\\\\x{1F000}-\\\\x{1FFFF}]]', @2, lower(translate(@1, @3, @4)))", text,
        script_raise(script, "'TextIndex met a character that the Java of the cluster does not know'"),
        script_literal(script, span_of("İΣ")), script_literal(script, span_of("iσ")));
    return script_fill(
        script,
        "array_distinct(transform(array_except(regexp_extract_all(@1, '\\\\p{L}[\\\\p{L}\\\\p{M}]*+', 0), "
        "array(@2)), word -> @3))",
        lower, texts_join(script, stopped, ", "), stem(script, "word"));
}
