/* generate RECORDS [random|sorted|reversed]: writes records in gensort's binary layout to stdout. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
    return value ^ value >> 32;
}

static void fill_record(unsigned char *record, uint64_t number, uint64_t key)
{
    static const char hex[] = "0123456789ABCDEF";
    uint64_t noise = scramble(~number);
    for (int i = 0; i < 8; i++)
        record[i] = (unsigned char)(key >> (56 - 8 * i));
    record[8] = (unsigned char)noise;
    record[9] = (unsigned char)(noise >> 8);
    memcpy(record + 10, "\x00\x11", 2);
    for (int i = 0; i < 32; i++)
        record[43 - i] = (unsigned char)hex[i < 16 ? number >> 4 * i & 15 : 0];
    memcpy(record + 44, "\x88\x99\xaa\xbb", 4);
    for (int i = 0; i < 12; i++)
        memset(record + 48 + 4 * i, hex[noise >> (16 + 4 * i) & 15], 4);
    memcpy(record + 96, "\xcc\xdd\xee\xff", 4);
}

int main(int argc, char **argv)
{
    const char *order = argc > 2 ? argv[2] : "random";
    int sorted = !strcmp(order, "sorted"), reversed = !strcmp(order, "reversed");
    if (argc < 2 || (!sorted && !reversed && strcmp(order, "random") != 0)) {
        fputs("usage: generate RECORDS [random|sorted|reversed]\n", stderr);
        return 2;
    }
    uint64_t count = strtoull(argv[1], nullptr, 10), step = UINT64_MAX / (count + 1);
    static char buffer[1 << 20];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (uint64_t number = 0; number < count; number++) {
        unsigned char record[100];
        fill_record(record, number, sorted ? number * step : reversed ? (count - number) * step : scramble(number));
        fwrite(record, sizeof record, 1, stdout);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
