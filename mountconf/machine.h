/* What this process may use of the machine, within its affinity mask and its control groups' limits. */
#ifndef ROWFS_MACHINE_H
#define ROWFS_MACHINE_H
#include <stdint.h>

unsigned machine_cpus();
uint64_t machine_memory();
#endif
