/* Times as nanoseconds. */
#ifndef ROWFS_CLOCK_H
#define ROWFS_CLOCK_H
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* It wraps for a time centuries away, which a file may claim. */
static inline int64_t clock_from(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static inline struct timespec clock_to(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static inline int64_t clock_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_from(now);
}

static inline void clock_sleep(int64_t duration)
{
    struct timespec time = clock_to(duration);
    nanosleep(&time, nullptr);
}

/* How long ago a file changed, on the clock that stamps files, less its filesystem's granularity. Until that is
 * positive, a further change may leave the file's times as they are. Round times betray a coarse filesystem. */
static inline int64_t clock_file_age(const struct stat *status)
{
    long fraction = status->st_ctim.tv_nsec;
    int64_t granule = !fraction ? 2 * SECOND : fraction % (10 * MILLISECOND) ? 0 : 10 * MILLISECOND;
    return (int64_t)((uint64_t)clock_now(CLOCK_REALTIME_COARSE) - (uint64_t)clock_from(status->st_ctim) - granule);
}
#endif
