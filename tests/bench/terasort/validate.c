/* validate FILE...: reads the files as one sequence of 100-byte records, and prints how many there are, how many have
 * a smaller key than the one before, and the sum of their CRC-32s. It shares no code with rowfs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define RECORD 100
#define KEY 10

struct tally {
    uint64_t records, out_of_order;
    unsigned __int128 checksum;
    unsigned char last_key[KEY];
};

static int add_file(struct tally *tally, const char *path)
{
    static unsigned char records[10000 * RECORD];
    FILE *file = fopen(path, "rb");
    if (!file)
        return -1;
    size_t size = 0;
    while (!feof(file) && !ferror(file) && (size = fread(records, 1, sizeof records, file)) % RECORD == 0) {
        for (const unsigned char *record = records; record < records + size; record += RECORD) {
            tally->records++;
            tally->out_of_order += memcmp(record, tally->last_key, KEY) < 0;
            tally->checksum += crc32(0, record, RECORD);
            memcpy(tally->last_key, record, KEY);
        }
    }
    int failed = size % RECORD || ferror(file);
    fclose(file);
    return failed ? -1 : 0;
}

int main(int argc, char **argv)
{
    struct tally tally = {};
    for (int i = 1; i < argc; i++) {
        if (add_file(&tally, argv[i]) < 0) {
            fprintf(stderr, "validate: cannot read whole records from %s\n", argv[i]);
            return 1;
        }
    }
    printf("{\"records\":%" PRIu64 ",\"out_of_order\":%" PRIu64 ",\"checksum\":\"%" PRIx64 "%016" PRIx64 "\"}\n",
           tally.records, tally.out_of_order, (uint64_t)(tally.checksum >> 64), (uint64_t)tally.checksum);
    return 0;
}
