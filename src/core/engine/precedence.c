#include "engine/precedence.h"

#include <sched.h>
#include <sys/resource.h>

static const uint64_t MIN_QUEUED_NS = PKS_NS_PER_MS;
static const uint64_t STRETCH_NS = 20 * PKS_NS_PER_MS;
static const uint64_t RETRY_NS = 200 * PKS_NS_PER_MS;
static const double MAX_CPU_SHARE = 0.8;
static const double MAX_PPS = 150e3; /* above it, the frames of one sleep would be a burst */

/* Time that a hypervisor took is not in it, and no priority would help against that. */
static uint64_t read_queued_ns(void)
{
    g_autofree char *text = NULL;
    const char *second =
        g_file_get_contents("/proc/thread-self/schedstat", &text, NULL, NULL) ? strchr(text, ' ') : NULL;
    return second ? g_ascii_strtoull(second, NULL, 10) : 0;
}

static uint64_t read_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * PKS_NS_PER_S + (uint64_t)used.tv_nsec;
}

pks_precedence pks_precedence_make(bool may_rise)
{
    /* A user who set a policy, or lowered the priority, meant it. */
    may_rise = may_rise && sched_getscheduler(0) == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) <= 0;
    return (pks_precedence){.next_try_ns = may_rise ? 0 : UINT64_MAX,
                            .queued_ns = may_rise ? read_queued_ns() : 0,
                            .since_ns = pks_monotonic_ns()};
}

void pks_precedence_end(pks_precedence *precedence)
{
    if (precedence->is_realtime)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    precedence->is_realtime = false;
}

void pks_precedence_review(pks_precedence *precedence)
{
    uint64_t now_ns = pks_monotonic_ns(), stretch_ns = now_ns - precedence->since_ns;
    if (precedence->is_realtime ? stretch_ns < STRETCH_NS : now_ns < precedence->next_try_ns)
        return;
    uint64_t cpu_ns = read_cpu_ns();
    bool is_slow = (double)precedence->frames * 1e9 <= MAX_PPS * (double)stretch_ns;
    if (!precedence->is_realtime) {
        if (is_slow && read_queued_ns() >= precedence->queued_ns + MIN_QUEUED_NS) {
            precedence->is_realtime = sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0;
            precedence->next_try_ns = precedence->is_realtime ? 0 : UINT64_MAX;
        }
    } else if (!is_slow || (double)(cpu_ns - precedence->cpu_ns) > MAX_CPU_SHARE * (double)stretch_ns) {
        pks_precedence_end(precedence);
        precedence->next_try_ns = now_ns + RETRY_NS;
        precedence->queued_ns = read_queued_ns();
    }
    precedence->since_ns = now_ns;
    precedence->cpu_ns = cpu_ns;
    precedence->frames = 0;
}
