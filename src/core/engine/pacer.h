/* Maps the schedule's time to real time. They are the same until the sender stalls. The time lost then
 * becomes a *slip* that delays every later frame and shrinks slowly, since answering a stall with a burst
 * would cause the loss that a test goes on to report. */
#pragma once

#include "base/units.h"

#define PKS_HELD_UP_NS 500000 /* no batch takes so long to send */
#define PKS_SETBACK_NS (1 << 22)

typedef struct {
    pks_fine_ns slip;
    pks_fine_ns kept_slip; /* so much is never made up */
    pks_fine_ns caught_up; /* all that was */
    pks_fine_ns drag;      /* slip added in each nanosecond of the schedule */
    pks_fine_ns recovery;  /* slip made up in each nanosecond of the schedule */
    uint64_t
        tolerance_ns; /* lateness up to this is made up at once, which is what lets frames go in batches */
    uint64_t due_ns;
    uint64_t longest_stall_ns, held_up_ns;
} pks_pacer;

/* How a test keeps the sender from causing the loss that it measures. Zeroed, it changes nothing. */
typedef struct {
    bool is_steady;        /* never over the rate, whatever time was lost */
    uint64_t kept_slip_ns; /* so much lost time is not made up */
    uint32_t slower_ppm;
    bool shares_cpu; /* with other threads, so it sleeps where it would spin */
} pks_pacing;

/* `catch_up` is how far over its rate the sender may go: 0.1 for 10%. */
static inline pks_pacer pks_pacer_make(double catch_up, pks_pacing pacing, uint64_t tolerance_ns)
{
    return (pks_pacer){.recovery = pacing.is_steady ? 0 : (pks_fine_ns)(catch_up / (1 + catch_up) * 0x1p64),
                       .kept_slip = PKS_FINE_NS(pacing.kept_slip_ns),
                       .drag = PKS_FINE_NS(pacing.slower_ppm) / 1000000,
                       .tolerance_ns = tolerance_ns};
}

static inline uint64_t pks_pacer_slip_ns(const pks_pacer *pacer)
{
    return (uint64_t)(pacer->slip >> 64);
}

static inline uint64_t pks_pacer_caught_up_ns(const pks_pacer *pacer)
{
    return (uint64_t)(pacer->caught_up >> 64);
}

/* A number that grows with each long stall, and each time that short ones add up to some milliseconds. */
static inline uint64_t pks_pacer_setbacks(const pks_pacer *pacer)
{
    return pacer->held_up_ns + (uint64_t)((pacer->slip + pacer->caught_up) >> 64) / PKS_SETBACK_NS;
}

/* The real time at which the next frame, due at `due_ns`, may go. */
static inline uint64_t pks_pacer_release_ns(pks_pacer *pacer, uint64_t due_ns)
{
    if (due_ns > pacer->due_ns) {
        if (pacer->slip > pacer->kept_slip) {
            pks_fine_ns made_up =
                MIN(pacer->slip - pacer->kept_slip, pacer->recovery * (due_ns - pacer->due_ns));
            pacer->slip -= made_up;
            pacer->caught_up += made_up;
        }
        pacer->slip += pacer->drag * (due_ns - pacer->due_ns);
        pacer->due_ns = due_ns;
    }
    return pacer->due_ns + pks_pacer_slip_ns(pacer);
}

/* The schedule's time at `now_ns`, which is not before that release. */
static inline uint64_t pks_pacer_schedule_ns(pks_pacer *pacer, uint64_t now_ns)
{
    uint64_t late_ns = now_ns - pacer->due_ns - pks_pacer_slip_ns(pacer);
    if (late_ns > pacer->tolerance_ns) {
        pacer->slip += PKS_FINE_NS(late_ns - pacer->tolerance_ns);
        pacer->longest_stall_ns = MAX(pacer->longest_stall_ns, late_ns);
        pacer->held_up_ns += late_ns > PKS_HELD_UP_NS ? late_ns : 0;
    }
    return now_ns - pks_pacer_slip_ns(pacer);
}
