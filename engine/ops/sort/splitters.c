/* The splitters form a trie of words. A node stands for splitters that share a prefix, and has a branch for each
 * distinct word that follows it. Most records fall between two words of the root, and are placed there. */
#include "engine/ops/sort/splitters.h"

#include "engine/ops/sort/radix_kernel.h"
#include "engine/ops/sort/record.h"

struct node {
    size_t depth;        /* the size of the shared prefix */
    uint32_t first, end; /* splitters */
    /* The nodes below. After them stands one with no splitters, whose `first` is this node's end. */
    uint32_t branches, branch_count;
    bool last; /* it has no branches: a lone splitter gets one word to itself, and is then compared whole */
};

struct trie {
    const uint64_t *splitters;
    uint64_t *words; /* by node: the word that leads to it */
    uint32_t count;
    struct node nodes[];
};

static void add_branches(struct trie *trie, struct node *node, size_t known)
{
    const uint64_t *splitters = trie->splitters;
    const char *first = record_of(splitters[node->first]), *last = record_of(splitters[node->end - 1]);
    size_t shared = first == last ? known : record_shared(first, last, known, SIZE_MAX);
    /* Below the root, a prefix of less than a word is not worth a look at the splitter. */
    node->depth = node == trie->nodes || shared >= known + 8 ? shared : known;
    node->branches = trie->count;
    for (uint32_t i = node->first; i < node->end; i++) {
        uint64_t word = record_word(record_of(splitters[i]), node->depth);
        if (i == node->first || word != trie->words[trie->count - 1]) {
            trie->words[trie->count] = word;
            trie->nodes[trie->count++] = (struct node){.depth = node->depth + 8, .first = i, .last = first == last};
        }
        trie->nodes[trie->count - 1].end = i + 1;
    }
    node->branch_count = trie->count - node->branches;
    trie->nodes[trie->count++] = (struct node){.first = node->end, .end = node->end};
}

void *splitters_index(struct run *run, const uint64_t *splitters, size_t count, struct error *err)
{
    size_t most = 5 * count + 1; /* each splitter's own and at most one that forks, their closers, and a last one */
    struct trie *trie = memory_alloc(&run->memory, sizeof *trie + most * (sizeof(struct node) + sizeof(uint64_t)), err);
    if (!trie)
        return nullptr;
    trie->splitters = splitters;
    trie->words = (uint64_t *)(trie->nodes + most);
    trie->nodes[trie->count++] = (struct node){.end = (uint32_t)count};
    for (struct node *node = trie->nodes; node < trie->nodes + trie->count; node++)
        if (!node->last && node->end > node->first)
            add_branches(trie, node, node->depth);
    return trie;
}

/* The range of a record that shares `known` bytes with a node's splitters. */
static uint32_t descend(const struct trie *trie, const struct node *node, const char *record, size_t known)
{
    for (;;) {
        const char *first = record_of(trie->splitters[node->first]);
        if (node->last || (known = record_shared(record, first, known, node->depth)) < node->depth)
            return record_follows(record, first, known) ? node->end : node->first;
        uint64_t word = record_word(record, known);
        size_t branch = node->branches + words_below(trie->words + node->branches, node->branch_count, word);
        node = &trie->nodes[branch];
        if (trie->words[branch] != word || node->first == node->end)
            return node->first;
        known += 8;
    }
}

/* The search of the root goes a level at a time for all the records, so that none waits for its own last step. */
void splitters_classify(const void *index, const uint64_t *items, size_t count, uint32_t place, uint16_t *ranges)
{
    (void)place; /* no two records are equal */
    const struct trie *trie = index;
    const struct node *root = trie->nodes;
    const char *model = record_of(trie->splitters[0]);
    uint64_t words[CLASSIFY_ITEMS];
    uint32_t branches[CLASSIFY_ITEMS];
    uint16_t tied[CLASSIFY_ITEMS + 1] = {};
    for (size_t i = 0; i < count; i++) {
        const char *record = record_of(items[i]);
        __builtin_prefetch(record_of(items[MIN(i + 32, count - 1)]) + RECORD_HEADER);
        size_t shared = record_shared(record, model, 0, root->depth);
        branches[i] = root->branches;
        if (likely(shared == root->depth))
            words[i] = record_word(record, shared);
        else
            words[i] = record_follows(record, model, shared) ? UINT64_MAX : 0;
    }
    for (uint32_t left = root->branch_count + 1; left > 1; left -= left / 2) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            branches[i] += -(uint32_t)(trie->words[branches[i] + left / 2 - 1] < words[i]) & left / 2;
    }
    size_t ties = 0;
    for (size_t i = 0; i < count; i++) {
        ranges[i] = (uint16_t)trie->nodes[branches[i]].first;
        tied[ties] = (uint16_t)i;
        ties += trie->words[branches[i]] == words[i];
    }
    for (const uint16_t *tie = tied; tie < tied + ties; tie++) {
        const char *record = record_of(items[*tie]);
        bool stand_in = words[*tie] == 0 || words[*tie] == UINT64_MAX;
        ranges[*tie] = (uint16_t)(stand_in ? descend(trie, root, record, 0)
                                           : descend(trie, &trie->nodes[branches[*tie]], record, root->depth + 8));
    }
}
