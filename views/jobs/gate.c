/* The budget refuses bulk memory by itself, but it always grants each run its working memory and a floor. So the
 * number of runs must be bounded too. Beyond the usual number, a run is let in if it is far smaller than all the
 * others, which bounds their sum, or if it is tiny and the others have shown that they are slow. */
#include "views/jobs/gate.h"

#include "views/clock.h"

#define MEMORY_PER_RUN (96 * MIB)
#define MOST_USUAL 4
#define FAR_SMALLER 8
#define TINY MIB
#define SLOW (20 * MILLISECOND)
#define MOST_RUNS 16

static bool has_room(const struct gate *gate, uint64_t bytes, size_t memory)
{
    size_t usual = MIN(MAX(memory / MEMORY_PER_RUN, 1), MOST_USUAL), running = 0, young = 0;
    uint64_t smallest = UINT64_MAX;
    int64_t now = clock_now(CLOCK_MONOTONIC);
    for (const struct gate_pass *pass = gate->passes; pass; pass = pass->next) {
        running++;
        young += now - pass->entered < SLOW;
        smallest = MIN(smallest, pass->bytes);
    }
    if (running < usual)
        return true;
    return bytes <= TINY ? young < usual && running < MOST_RUNS : bytes <= smallest / FAR_SMALLER;
}

int gate_enter(struct gate *gate, struct gate_pass *pass, uint64_t bytes, const struct run_control *control,
               struct error *err)
{
    bool admitted;
    pthread_mutex_lock(&gate->lock);
    while (!(admitted = has_room(gate, bytes, control->budget->limit)) && !control->cancelled) {
        struct timespec soon = clock_to(clock_now(CLOCK_MONOTONIC) + SLOW);
        pthread_cond_clockwait(&gate->left, &gate->lock, CLOCK_MONOTONIC, &soon);
    }
    if (admitted) {
        *pass = (struct gate_pass){gate->passes, bytes, clock_now(CLOCK_MONOTONIC)};
        gate->passes = pass;
    }
    pthread_mutex_unlock(&gate->lock);
    return admitted ? 0 : error_set(err, ECANCELED, "cancelled");
}

void gate_leave(struct gate *gate, struct gate_pass *pass)
{
    pthread_mutex_lock(&gate->lock);
    struct gate_pass **link = &gate->passes;
    while (*link != pass)
        link = &(*link)->next;
    *link = pass->next;
    pthread_cond_signal(&gate->left);
    pthread_mutex_unlock(&gate->lock);
}
