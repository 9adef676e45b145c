#include "transmit.h"

#include <inttypes.h>
#include <stdio.h>

#include "../sending.h"
#include "base/clock.h"
#include "report/tx.h"
#include "report/tx_text.h"

#define RULE "------------------------------------------------\n"

typedef struct {
    const packeth_flags *flags;
    uint64_t reported_frames, reported_ns;
} progress;

/* That of the interval which ends at `reported_ns`. */
static uint64_t current_size(const cli_sending *run)
{
    const progress *state = run->context;
    const packeth_ramp *sizes = &state->flags->sizes;
    if (!sizes->step)
        return pks_program_demand(run->program)->max_frame_bytes;
    return MIN(sizes->first + (state->reported_ns - 1) / state->flags->step_ns * sizes->step, sizes->last);
}

/* Rounded down to kbit/s, as the original does. */
static double megabits(uint64_t pps, uint64_t size)
{
    uint64_t kilobits = pps * size / 125;
    return (double)kilobits / 1000;
}

static void report_until(const cli_sending *run, uint64_t time_ns)
{
    progress *state = run->context;
    const packeth_flags *flags = state->flags;
    uint64_t due_ns = time_ns - time_ns % flags->interval_ns, frames = run->totals->total.frames;
    if (due_ns <= state->reported_ns || flags->is_silent || flags->mode == PACKETH_ONCE)
        return;
    uint64_t pps = (uint64_t)((pks_u128)(frames - state->reported_frames) * PKS_NS_PER_S /
                              (due_ns - state->reported_ns));
    state->reported_frames = frames;
    state->reported_ns = due_ns;
    uint64_t size = current_size(run);
    cli_say("  Sent %" PRIu64 " packets on %s; %" PRIu64 " bytes packet length; %" PRIu64
            " packets/s; %.3f Mbit/s data rate; %.3f Mbit/s link utilization\n",
            frames, flags->port, size, pps, megabits(pps, size),
            megabits(pps, size + PKS_WIRE_OVERHEAD_BYTES));
}

static void on_interval(const cli_sending *run)
{
    report_until(run, run->elapsed_ns);
}

static void print_summary(const cli_sending *run)
{
    const packeth_flags *flags = ((const progress *)run->context)->flags;
    const pks_tx_counts *total = &run->totals->total;
    if (flags->mode == PACKETH_ONCE) {
        if (total->frames)
            cli_say("\nSent 1 packet (%" PRIu64 " bytes) on interface %s\n\n", total->bytes, flags->port);
        return;
    }
    g_autofree char *summary =
        g_strdup_printf(RULE "  Sent %" PRIu64 " packets on %s in %f second(s). \n" RULE, total->frames,
                        flags->port, (double)run->totals->elapsed_ns / 1e9);
    if (flags->is_silent)
        fputs(summary, stderr);
    else
        cli_say("%s", summary);
}

static cli_exit on_finish(const cli_sending *run, const GError *failure)
{
    /* The run may end a moment before its last interval does. */
    if (!failure && !run->totals->was_stopped)
        report_until(run, run->elapsed_ns + PKS_NS_PER_MS);
    print_summary(run);

    json_auto_t *report = pks_tx_report_new(run->program, run->port, run->options);
    pks_tx_report_add_totals(report, run->program, run->totals);
    g_autofree char *shortfall = failure ? NULL : pks_tx_text_shortfall(report);
    /* The advice after the semicolon names options that this syntax lacks. */
    if (shortfall)
        pks_warn(run->warnings,
                 "%.*s; give each copy an idle CPU (taskset), or try larger frames, an xdp: or dpdk: port, "
                 "or pktsmith doctor",
                 (int)strcspn(shortfall, ";"), shortfall);
    return run->totals->total.failed ? PACKETH_EXIT_FAILED : CLI_EXIT_OK;
}

cli_exit packeth_transmit(const pks_plan *plan, const packeth_flags *flags)
{
    progress state = {.flags = flags};
    cli_sending_hooks hooks = {
        .context = &state, .guard_only_warns = true, .on_interval = on_interval, .on_finish = on_finish};
    g_autoptr(GError) error = NULL;
    if (!cli_configure_output(plan, &error))
        return cli_fail(error);
    return cli_send_plan(plan, &hooks) == CLI_EXIT_OK ? CLI_EXIT_OK : PACKETH_EXIT_FAILED;
}
