#include "host/doctor/doctor.h"
#include "methods/tcp/steps.h"

#define RFC_DURATION_NS (30 * PKS_NS_PER_S)
#define LONGEST_STEP_NS (3 * PKS_NS_PER_S)

enum {
    LEAST_STEP_SEGMENTS = 4
};

static uint64_t step_ns(const pks_tcp_config *config)
{
    return MIN(config->duration_ns / 4, LONGEST_STEP_NS);
}

/* A share of the BDP; 0 where that is too small for a window to matter, or --window gives the windows. */
static uint32_t step_window_bytes(const pks_rfc6349 *result, uint32_t step)
{
    uint64_t bytes = MIN(pks_tcp_bdp_bytes(&result->path), PKS_MAX_WINDOW_BYTES) * (step + 1) /
                     (result->config->window_steps + 1);
    return result->config->windows[0] || result->path.rtt_ns < PKS_NS_PER_MS ||
                   bytes < (uint64_t)LEAST_STEP_SEGMENTS * result->path.mtu
               ? 0
               : (uint32_t)bytes;
}

static uint64_t expected_ns(const pks_rfc6349 *result)
{
    const pks_tcp_config *config = result->config;
    uint64_t warm_up_ns = pks_tcp_warm_up_ns(result), steps = 0;
    for (uint32_t step = 0; step < config->window_steps; step++)
        steps += step_window_bytes(result, step) > 0;
    return (uint64_t)__builtin_popcount(config->directions) * config->connection_count *
               config->window_count * (warm_up_ns + config->duration_ns) +
           (uint64_t)__builtin_popcount(config->directions & ~(unsigned)PKS_TCP_BOTH_WAYS) * steps *
               (warm_up_ns + step_ns(config));
}

static bool run_one(pks_tcp_test *test, unsigned direction, uint32_t connections, uint32_t window_bytes,
                    bool is_step)
{
    pks_rfc6349 *result = test->result;
    GArray *transfers = is_step ? result->steps : result->transfers;
    pks_tcp_setup setup = {.connections = {direction == PKS_TCP_REVERSE ? 0 : connections,
                                           direction == PKS_TCP_FORWARD ? 0 : connections},
                           .window_bytes = window_bytes};
    guint first = transfers->len;
    if (!pks_tcp_transfer_run(test, setup, is_step ? step_ns(result->config) : result->config->duration_ns,
                              transfers))
        return false;
    test->progress.expected_ns = expected_ns(result);
    for (guint i = first; i < transfers->len; i++) {
        const pks_tcp_transfer *transfer = &g_array_index(transfers, pks_tcp_transfer, i);
        g_autofree char *name = pks_tcp_transfer_name(transfer);
        g_autofree char *limit = g_strdelimit(g_strdup(pks_tcp_limit_name(transfer->limited_by)), "_", ' ');
        pks_progress_tell(&test->progress, "%s: %s, limited by %s", name, pks_format_bps(transfer->bps).text,
                          limit);
    }
    return true;
}

static bool run_direction(pks_tcp_test *test, unsigned direction)
{
    const pks_tcp_config *config = test->result->config;
    for (uint32_t i = 0; i < config->connection_count; i++)
        for (uint32_t k = 0; k < config->window_count; k++)
            if (!run_one(test, direction, config->connections[i], config->windows[k], false))
                return false;
    for (uint32_t step = 0; direction != PKS_TCP_BOTH_WAYS && step < config->window_steps; step++) {
        uint32_t window_bytes = step_window_bytes(test->result, step);
        if (window_bytes && !run_one(test, direction, 1, window_bytes, true))
            return false;
    }
    return true;
}

static bool run_all(pks_tcp_test *test)
{
    pks_rfc6349 *result = test->result;
    if (test->far->has_counts) {
        if (!pks_tcp_probe_path(test))
            return false;
        pks_tcp_find_speed(test);
    }
    pks_progress_begin(&test->progress, NULL, expected_ns(result));
    for (unsigned direction = PKS_TCP_FORWARD; direction <= PKS_TCP_BOTH_WAYS; direction <<= 1)
        if (result->config->directions & direction && !run_direction(test, direction))
            return false;
    return true;
}

static void add_advice_reason(pks_rfc6349 *result, const GPtrArray *lines, const char *host)
{
    g_autoptr(GString) commands = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(commands, "%s%s", i ? " && " : "", (const char *)lines->pdata[i]);
    if (lines->len)
        pks_warn(result->procedure.reasons, "%s needs buffers for %s bytes in flight; run as root there: %s",
                 host, pks_format_count(pks_tcp_bdp_bytes(&result->path)).text, commands->str);
}

/* Where buffers of the doctor's size are there and still fall short, as on a path whose delay varies, it asks
 * for twice that. */
static void advise(pks_tcp_test *test)
{
    pks_rfc6349 *result = test->result;
    for (uint64_t times = 1; times <= 2; times++) {
        g_clear_pointer(&result->near_advice, g_ptr_array_unref);
        g_clear_pointer(&result->far_advice, g_ptr_array_unref);
        result->near_advice = pks_doctor_tcp_advice(result->path.link_bps, times * result->path.rtt_ns, true);
        result->far_advice =
            test->far->ops->advise(test->far, result->path.link_bps, times * result->path.rtt_ns);
        if (result->near_advice->len + result->far_advice->len)
            break;
    }
    add_advice_reason(result, result->near_advice, "this host");
    add_advice_reason(result, result->far_advice,
                      result->config->far ? result->config->far->host : "the server's host");
    if (result->near_advice->len + result->far_advice->len == 0)
        pks_warn(result->procedure.reasons,
                 "both hosts allow large enough buffers; try more --connections, or a longer --warm-up");
}

static void note_departures(const pks_rfc6349 *result, GPtrArray *warnings)
{
    const pks_tcp_config *config = result->config;
    if (config->duration_ns < RFC_DURATION_NS)
        pks_warn(warnings, "the transfers took %s each; RFC 6349 asks for 30 s or more",
                 pks_format_duration((double)config->duration_ns).text);
    if (!config->far)
        pks_warn(warnings, "with an iperf3 server the MTU is the kernel's and is not probed%s",
                 config->directions == PKS_TCP_FORWARD
                     ? ""
                     : ", and the reverse direction has no efficiency and no buffer delay; --far gives them");
}

pks_rfc6349 *pks_rfc6349_run(const pks_tcp_config *config, const pks_observer *observer,
                             pks_tcp_watcher *watcher, GPtrArray *warnings, GError **error)
{
    g_autoptr(pks_rfc6349) result = g_new(pks_rfc6349, 1);
    *result = (pks_rfc6349){.procedure = pks_procedure_make(),
                            .config = config,
                            .started_utc_ns = pks_utc_ns(),
                            .transfers = g_array_new(false, false, sizeof(pks_tcp_transfer)),
                            .steps = g_array_new(false, false, sizeof(pks_tcp_transfer))};
    pks_tcp_far *far = config->far ? pks_tcp_far_ssh(config, observer->should_stop, error)
                                   : pks_tcp_far_iperf3(config, observer->should_stop);
    if (!far)
        return NULL;
    pks_tcp_test test = {result, far, {.observer = observer}, watcher};
    bool is_whole = run_all(&test);
    /* A wait that the user ended is nobody's failure. */
    if (observer->should_stop())
        g_clear_error(&result->procedure.failure);
    if (pks_rfc6349_judge(result, warnings))
        advise(&test);
    far->ops->free(far);
    if (!pks_procedure_end(&result->procedure, is_whole, error))
        return NULL;
    if (result->transfers->len && g_array_index(result->transfers, pks_tcp_transfer, 0).is_whole)
        note_departures(result, warnings);
    return g_steal_pointer(&result);
}

void pks_rfc6349_free(pks_rfc6349 *result)
{
    if (!result)
        return;
    pks_procedure_clear(&result->procedure);
    g_free(result->near_congestion);
    g_free(result->far_congestion);
    g_array_unref(result->transfers);
    g_array_unref(result->steps);
    g_clear_pointer(&result->near_advice, g_ptr_array_unref);
    g_clear_pointer(&result->far_advice, g_ptr_array_unref);
    g_free(result);
}
