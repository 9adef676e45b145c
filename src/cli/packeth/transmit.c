#include "transmit.h"

#include <inttypes.h>
#include <stdio.h>

#include "../job.h"
#include "base/clock.h"
#include "report/tx.h"
#include "report/tx_text.h"

#define RULE "------------------------------------------------\n"

typedef struct {
    const packeth_flags *flags;
    uint64_t reported_frames, reported_ns;
} progress;

/* That of the interval which ends at `reported_ns`. */
static uint64_t current_size(const progress *state, const pks_leg *leg)
{
    const packeth_ramp *sizes = &state->flags->sizes;
    if (!sizes->step)
        return pks_program_intended_load(leg->program)->max_frame_bytes;
    return MIN(sizes->first + (state->reported_ns - 1) / state->flags->step_ns * sizes->step, sizes->last);
}

/* Rounded down to kbit/s, as the original does. */
static double megabits(uint64_t pps, uint64_t size)
{
    uint64_t kilobits = pps * size / 125;
    return (double)kilobits / 1000;
}

static void report_until(progress *state, const pks_leg *leg, uint64_t time_ns)
{
    const packeth_flags *flags = state->flags;
    uint64_t due_ns = time_ns - time_ns % flags->interval_ns, frames = leg->tx->total.frames;
    if (due_ns <= state->reported_ns || flags->is_silent || flags->mode == PACKETH_ONCE)
        return;
    uint64_t pps = (uint64_t)((pks_u128)(frames - state->reported_frames) * PKS_NS_PER_S /
                              (due_ns - state->reported_ns));
    state->reported_frames = frames;
    state->reported_ns = due_ns;
    uint64_t size = current_size(state, leg);
    cli_say("  Sent %" PRIu64 " packets on %s; %" PRIu64 " bytes packet length; %" PRIu64
            " packets/s; %.3f Mbit/s data rate; %.3f Mbit/s link utilization\n",
            frames, flags->port, size, pps, megabits(pps, size),
            megabits(pps, size + PKS_WIRE_OVERHEAD_BYTES));
}

static void on_sample(cli_job *job, const pks_sample *sample)
{
    const pks_leg *leg = sample->run->legs;
    /* The run may end a moment before its last interval does. */
    if (!sample->is_last || (!sample->run->failure && !leg->tx->was_stopped))
        report_until(job->context, leg, sample->time_ns + (sample->is_last ? PKS_NS_PER_MS : 0));
}

static void print_summary(const packeth_flags *flags, const pks_tx_totals *totals)
{
    const pks_tx_counts *total = &totals->total;
    if (flags->mode == PACKETH_ONCE) {
        if (total->frames)
            cli_say("\nSent 1 packet (%" PRIu64 " bytes) on interface %s\n\n", total->bytes, flags->port);
        return;
    }
    g_autofree char *summary =
        g_strdup_printf(RULE "  Sent %" PRIu64 " packets on %s in %f second(s). \n" RULE, total->frames,
                        flags->port, (double)totals->elapsed_ns / 1e9);
    if (flags->is_silent)
        fputs(summary, stderr);
    else
        cli_say("%s", summary);
}

static bool run(cli_job *job, GError **error)
{
    g_autoptr(pks_trial) trial = cli_job_send(job, error);
    if (!trial)
        return false;
    const pks_leg *leg = trial->run.legs;
    print_summary(((const progress *)job->context)->flags, leg->tx);
    json_auto_t *report = pks_tx_report(leg);
    g_autofree char *shortfall = job->failure ? NULL : pks_tx_text_shortfall(report);
    /* The advice after the semicolon names options that this syntax lacks. */
    if (shortfall)
        pks_warn(job->warnings,
                 "%.*s; give each copy an idle CPU (taskset), or try larger frames, an xdp: or dpdk: port, "
                 "or pktsmith doctor",
                 (int)strcspn(shortfall, ";"), shortfall);
    job->verdict = leg->tx->total.failed ? PKS_INCONCLUSIVE : PKS_PASS;
    return true;
}

cli_exit packeth_transmit(const pks_plan *plan, const packeth_flags *flags)
{
    g_autoptr(GError) error = NULL;
    if (!cli_configure_output(plan, &error))
        return cli_fail(error);
    pks_config *config = pks_config_new(plan, &error);
    if (config)
        config->guard_only_warns = true;
    return cli_run_job(config, &error, &(cli_job_kind){.on_sample = on_sample, .run = run},
                       &(progress){.flags = flags}) == CLI_EXIT_OK
               ? CLI_EXIT_OK
               : PACKETH_EXIT_FAILED;
}
