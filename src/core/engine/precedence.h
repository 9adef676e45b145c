/* A paced thread spins for exact gaps, so on a busy host it uses up its share of the CPU and is made to wait.
 * A nice value counts only within its own cgroup or session. Where other work keeps holding the thread up, it
 * therefore turns real-time and sleeps between frames, for as long as that leaves the CPU mostly free. */
#pragma once

#include "base/clock.h"
#include "base/units.h"

typedef struct {
    bool is_realtime;
    uint64_t next_try_ns;              /* UINT64_MAX where it may not */
    uint64_t queued_ns;                /* behind other work, at the last look */
    uint64_t borne_ns;                 /* of that, what is not yet forgiven */
    uint64_t spell_ns, spell_end_ns;   /* of being real-time */
    uint64_t since_ns, cpu_ns, frames; /* the stretch that is being watched */
} pks_precedence;

/* Whether the thread has waited too much. It has been queued for `queued_ns` in all, and `stretch_ns` have
 * passed since the last call. */
bool pks_precedence_is_due(pks_precedence *precedence, uint64_t queued_ns, uint64_t stretch_ns);

/* These concern the calling thread. */
pks_precedence pks_precedence_make(bool may_rise);
/* To be called after each setback, and before each batch while it is real-time. */
void pks_precedence_review(pks_precedence *precedence);
void pks_precedence_end(pks_precedence *precedence);
