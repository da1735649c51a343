/* Reads any bytes as a SequenceFile. */
#include "tests/fuzz/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_table(&(struct span){(const char *)data, size}, 1, "part", "{\"format\":\"sequencefile\"}", size % 2);
    return 0;
}
