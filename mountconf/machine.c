/* A control group is bound by its ancestors' limits too, so each limit is the least on the way to the root. */
#include "mountconf/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/span.h"

/* A limit file holds "max", an amount, or an amount and the period that it is for. */
static uint64_t read_limit(const char *path)
{
    char line[64], *end;
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    bool read = fgets(line, sizeof line, file);
    fclose(file);
    uint64_t amount = read ? strtoull(line, &end, 10) : 0;
    if (!amount)
        return UINT64_MAX;
    uint64_t period = strtoull(end, nullptr, 10);
    return period ? howmany(amount, period) : amount;
}

/* `controller` is "" for version 2 of control groups, whose line in /proc/self/cgroup names none. */
static uint64_t group_limit(const char *controller, const char *limit_file)
{
    char line[PATH_MAX], marker[32], path[2 * PATH_MAX], *group = nullptr;
    snprintf(marker, sizeof marker, ":%s:/", controller);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return UINT64_MAX;
    while (!group && fgets(line, sizeof line, groups))
        group = strstr(line, marker);
    fclose(groups);
    if (!group)
        return UINT64_MAX;

    group += strlen(marker) - 1;
    group[strcspn(group, "\n")] = 0;
    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = 0;
        snprintf(path, sizeof path, "/sys/fs/cgroup/%s%s/%s", controller, group, limit_file);
        uint64_t limit = read_limit(path);
        least = MIN(least, limit);
    }
    return least;
}

unsigned machine_cpus()
{
    cpu_set_t allowed;
    long count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t quota = group_limit("", "cpu.max");
    return (unsigned)MIN((uint64_t)MAX(count, 1), quota);
}

uint64_t machine_memory()
{
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t version2 = group_limit("", "memory.max"), version1 = group_limit("memory", "memory.limit_in_bytes");
    return MIN(installed, MIN(version1, version2));
}
