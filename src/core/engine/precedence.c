#include "engine/precedence.h"

#include <sched.h>
#include <sys/resource.h>

/* Sleeping costs the gaps their exactness, so the few waits of a quiet host are borne. */
static const uint64_t BORNE_QUEUED_NS = 10 * PKS_NS_PER_MS, BORNE_AGAIN_NS = 2 * PKS_NS_PER_MS;
static const uint64_t FORGIVEN_ONE_IN = 200;
static const uint64_t FIRST_SPELL_NS = 2 * PKS_NS_PER_S;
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
                            .spell_ns = FIRST_SPELL_NS,
                            .since_ns = pks_monotonic_ns()};
}

void pks_precedence_end(pks_precedence *precedence)
{
    if (precedence->is_realtime)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    precedence->is_realtime = false;
}

bool pks_precedence_is_due(pks_precedence *precedence, uint64_t queued_ns, uint64_t stretch_ns)
{
    queued_ns = MAX(queued_ns, precedence->queued_ns);
    precedence->borne_ns -= MIN(precedence->borne_ns, stretch_ns / FORGIVEN_ONE_IN);
    precedence->borne_ns += queued_ns - precedence->queued_ns;
    precedence->queued_ns = queued_ns;
    return precedence->borne_ns >= BORNE_QUEUED_NS;
}

void pks_precedence_review(pks_precedence *precedence)
{
    uint64_t now_ns = pks_monotonic_ns(), stretch_ns = now_ns - precedence->since_ns;
    if (precedence->is_realtime ? stretch_ns < STRETCH_NS : now_ns < precedence->next_try_ns)
        return;
    uint64_t cpu_ns = read_cpu_ns();
    bool is_slow = (double)precedence->frames * 1e9 <= MAX_PPS * (double)stretch_ns;
    bool is_greedy = !is_slow || (double)(cpu_ns - precedence->cpu_ns) > MAX_CPU_SHARE * (double)stretch_ns;
    if (!precedence->is_realtime) {
        if (is_slow && pks_precedence_is_due(precedence, read_queued_ns(), stretch_ns)) {
            precedence->is_realtime = sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0;
            precedence->next_try_ns = precedence->is_realtime ? 0 : UINT64_MAX;
            precedence->spell_end_ns = now_ns + precedence->spell_ns;
        }
    } else if (is_greedy || now_ns >= precedence->spell_end_ns) {
        /* The other work may have ended. If it has not, that soon shows, and the next spell is longer. */
        pks_precedence_end(precedence);
        precedence->next_try_ns = is_greedy ? now_ns + RETRY_NS : 0;
        precedence->spell_ns *= is_greedy ? 1 : 2;
        precedence->queued_ns = read_queued_ns();
        precedence->borne_ns = BORNE_QUEUED_NS - BORNE_AGAIN_NS;
    }
    precedence->since_ns = now_ns;
    precedence->cpu_ns = cpu_ns;
    precedence->frames = 0;
}
