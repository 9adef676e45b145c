#include <signal.h>

#include "base/clock.h"
#include "engine/recorder.h"
#include "host/cpus.h"
#include "listening.h"
#include "report/json.h"

static bool check_snap(const char *text, GError **error)
{
    uint64_t bytes;
    return pks_parse_bytes(text, &bytes, error) &&
           (!bytes || (bytes >= PKS_ETH_HEADER_BYTES && bytes <= PKS_MAX_RECORD_BYTES) ||
            pks_fail_input(error, "%s is out of range; give %d to %d bytes, or 0 for whole frames", text,
                           PKS_ETH_HEADER_BYTES, PKS_MAX_RECORD_BYTES));
}

static bool check_buffer(const char *text, GError **error)
{
    uint64_t bytes;
    return pks_parse_bytes(text, &bytes, error) &&
           ((bytes >= 64 << 10 && bytes <= 2U << 30) ||
            pks_fail_input(error, "%s is out of range; give 64KiB to 2GiB", text));
}

static const pks_option OPTIONS[] = {
    {"interface", 'i', PKS_VALUE_PORT, 0, "PORT", NULL, "Port", "the port to listen on", NULL},
    {"output", 'o', PKS_VALUE_PATH, 0, "FILE", NULL, "File", "the pcap to write; - is stdout", NULL},
    {"direction", 0, PKS_VALUE_CHOICE, 0, "in|out|both", "in", "Direction",
     "log what comes in, what this host sends, or both", NULL},
    {"snap", 's', PKS_VALUE_BYTES, 0, "BYTES", "128", "Snap length",
     "keep this much of each frame; 0 keeps all", check_snap},
    {"filter", 'f', PKS_VALUE_TEXT, 0, "BPF", NULL, "Filter", "keep only the frames that match", NULL},
    {"duration", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Duration", "stop after this time", NULL},
    {"count", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Frames", "stop after this many frames", NULL},
    {"rotate-size", 0, PKS_VALUE_BYTES, 0, "BYTES", NULL, "File size",
     "start a new numbered file at this size", NULL},
    {"rotate-time", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "File time",
     "start a new numbered file after this time", NULL},
    {"max-files", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Files", "keep only the newest N files", NULL},
    {"buffer", 0, PKS_VALUE_BYTES, 0, "BYTES", "64MiB", "Buffer", "room for frames while the disk is busy",
     check_buffer},
    {"clock", 0, PKS_VALUE_CHOICE, 0, "auto|hardware|software", "auto", "Clock",
     "auto takes the NIC's timestamps where that does not restart it", NULL},
    {"cpus", 0, PKS_VALUE_TEXT, 0, "LIST", NULL, "CPUs", "run on the first of these CPUs", NULL},
    {"interval", 0, PKS_VALUE_DURATION, 0, "TIME", "1s", "Interval", "time between progress lines", NULL},
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the report as JSON", NULL},
    {"json-lines", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON lines",
     "print a line of JSON for each interval, and the report last", NULL},
    {"quiet", 'q', PKS_VALUE_FLAG, 0, NULL, NULL, "Quiet", "print only warnings and errors", NULL},
    {"stop-on-eof", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "Stop with stdin", "stop when stdin closes", NULL},
    {0},
};

static const char *const DIRECTIONS[] = {
    [PKS_RX_INCOMING] = "in", [PKS_RX_OUTGOING] = "out", [PKS_RX_BOTH] = "both"};

static pks_rx_direction direction_of(const pks_plan *plan)
{
    for (pks_rx_direction each = 0; each < G_N_ELEMENTS(DIRECTIONS); each++)
        if (g_ascii_strcasecmp(pks_plan_text(plan, "direction"), DIRECTIONS[each]) == 0)
            return each;
    return PKS_RX_INCOMING;
}

typedef struct {
    const pks_plan *plan;
    pks_log_options log_options;
    pks_recorder recorder;
    GPtrArray *warnings;
    pks_cpu_claim *cpu;
    GError *failure;
    uint64_t started_utc_ns, elapsed_ns;
    uint64_t shown_frames; /* at the last interval */
} capture;

static bool demands_hardware(const pks_plan *plan)
{
    return g_ascii_strcasecmp(pks_plan_text(plan, "clock"), "hardware") == 0;
}

static bool check_request(const pks_plan *plan, const char *const *words, GError **error)
{
    static const char *const above_zero[] = {"duration",    "count",     "rotate-size",
                                             "rotate-time", "max-files", "interval"};
    if (*words)
        return pks_fail_input(
            error, "capture takes only options, not \"%s\"; a filter goes in --filter '...'", *words);
    if (!pks_plan_text(plan, "interface"))
        return pks_refuse_no_port(error);
    if (!pks_plan_text(plan, "output"))
        return pks_fail_input(error, "no file is named; add -o FILE, or -o - for stdout");
    for (size_t i = 0; i < G_N_ELEMENTS(above_zero); i++) {
        if (pks_plan_text(plan, above_zero[i]) && !pks_plan_whole(plan, above_zero[i]))
            return pks_fail_input(error, "--%s is 0; give more, or leave it out", above_zero[i]);
    }
    if (direction_of(plan) != PKS_RX_INCOMING && demands_hardware(plan))
        return pks_fail_input(
            error,
            "a NIC's clock stamps only the frames that come in; leave out --clock hardware or --direction");
    return true;
}

static bool ask(void *context, const pks_port_info *port, pks_port_needs *needs, G_GNUC_UNUSED GError **error)
{
    const pks_plan *plan = ((capture *)context)->plan;
    *needs = (pks_port_needs){
        .rx_queues = 1,
        .max_frame_bytes = port->link.mtu + PKS_ETH_HEADER_BYTES,
        .snap_bytes = (uint32_t)pks_plan_whole(plan, "snap"),
        .rx_buffer_bytes = pks_plan_whole(plan, "buffer"),
        .rx_filter = pks_plan_text(plan, "filter"),
        .rx_direction = direction_of(plan),
        .wants_hardware_time = g_ascii_strcasecmp(pks_plan_text(plan, "clock"), "software") != 0,
        .may_restart_for_time = demands_hardware(plan),
    };
    return true;
}

/* The file comes last, so that a capture that cannot start leaves an older one as it was. */
static bool start(void *context, pks_port *port, GError **error)
{
    capture *job = context;
    if (demands_hardware(job->plan) && !g_str_equal(pks_port_get_info(port)->rx_clock, PKS_NIC_CLOCK))
        return pks_fail_system(
            error,
            "%s gives no hardware timestamps: they take root, a raw: port and a NIC that can "
            "stamp every frame (ethtool -T); leave out --clock hardware",
            pks_plan_text(job->plan, "interface"));
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit is then an error like a full disk */
    job->recorder.port = port;
    job->recorder.max_frames = pks_plan_whole(job->plan, "count");
    if (!(job->recorder.log = pks_log_open(&job->log_options, error)))
        return false;
    pks_cpu_claim_pin_this_thread(job->cpu, 0);
    pks_recorder_begin(&job->recorder);
    job->started_utc_ns = pks_utc_ns();
    return true;
}

static bool record(void *context, uint64_t timeout_ns)
{
    capture *job = context;
    return job->failure || !pks_recorder_run(&job->recorder, timeout_ns, &job->failure) ||
           pks_recorder_is_done(&job->recorder);
}

static bool stop(void *context, GError **error)
{
    capture *job = context;
    bool is_well = !job->failure && pks_recorder_drain(&job->recorder, error);
    if (job->failure)
        g_propagate_error(error, g_steal_pointer(&job->failure));
    pks_recorder_end(&job->recorder);
    return is_well;
}

static json_t *setup_json(const capture *job)
{
    const pks_port_info *info = pks_port_get_info(job->recorder.port);
    return json_pack("{s:i,s:o,s:s,s:s,s:s,s:o}", "version", PKS_REPORT_VERSION, "port",
                     pks_json_text(info->link.name), "backend", info->backend, "clock", info->rx_clock,
                     "direction", DIRECTIONS[direction_of(job->plan)], "snap_bytes",
                     pks_json_count(job->log_options.snap_bytes));
}

static void on_begin(cli_job *shell, G_GNUC_UNUSED const pks_run *run, G_GNUC_UNUSED uint64_t expected_ns)
{
    const capture *job = shell->context;
    const pks_port_info *info = pks_port_get_info(job->recorder.port);
    cli_say("Capturing on %s (%s), up to %u bytes of each frame; clock: %s\n", info->link.name, info->backend,
            job->log_options.snap_bytes, info->rx_clock);
    json_auto_t *setup = setup_json(job);
    cli_emit_line("start", setup);
}

static json_t *totals_json(const capture *job)
{
    const pks_log_totals *written = pks_log_get_totals(job->recorder.log);
    pks_port_counters counters;
    pks_port_read_counters(job->recorder.port, &counters);
    return json_pack("{s:o,s:o,s:o}", "frames", pks_json_count(written->frames), "bytes",
                     pks_json_count(written->bytes), "tester_drops", pks_json_count(counters.rx_dropped));
}

static void on_sample(cli_job *shell, const pks_sample *sample)
{
    capture *job = shell->context;
    job->elapsed_ns = sample->time_ns;
    if (sample->is_last)
        return;
    json_t *totals = totals_json(job);
    uint64_t frames = pks_json_get_count(totals, "frames");
    double pps = (double)(frames - job->shown_frames) * 1e9 / (double)sample->interval_ns;
    g_autofree char *line =
        g_strdup_printf("%s  %s frames  %s  %s dropped", pks_format_duration((double)job->elapsed_ns).text,
                        pks_format_count(frames).text, pks_format_pps(pps).text,
                        pks_format_count(pks_json_get_count(totals, "tester_drops")).text);
    cli_live_line(MAX(sample->progress,
                      job->recorder.max_frames ? (double)frames / (double)job->recorder.max_frames : -1),
                  line);
    json_auto_t *interval = cli_listening_interval(shell, sample);
    json_object_update_new(interval, json_pack("{s:o,s:o}", "pps", pks_json_rate(pps), "total", totals));
    cli_emit_interval(interval);
    job->shown_frames = frames;
}

static bool has_merged_frames(const capture *job)
{
    const pks_link *link = &pks_port_get_info(job->recorder.port)->link;
    return link->is_kernel && job->recorder.largest_frame_bytes > pks_kernel_arrival_bytes(link->mtu);
}

/* Where outgoing frames are logged, the device's count shows that some are missing only if nothing else
 * accounts for the difference. */
static void report_left_out(capture *job, json_t *report, uint64_t drops)
{
    bool logs_outgoing = direction_of(job->plan) != PKS_RX_INCOMING;
    if (logs_outgoing && (drops || has_merged_frames(job) || pks_plan_text(job->plan, "filter") ||
                          pks_recorder_is_done(&job->recorder)))
        return;
    json_object_set_new(report, "outgoing_left_out",
                        pks_json_count(pks_recorder_outgoing_left_out(&job->recorder)));
}

static void warn_of_flaws(capture *job, uint64_t drops)
{
    static const char *const offloads_off[] = {[PKS_RX_INCOMING] = "gro off lro off",
                                               [PKS_RX_OUTGOING] = "tso off gso off",
                                               [PKS_RX_BOTH] = "gro off lro off tso off gso off"};
    if (drops)
        pks_warn(job->warnings,
                 "this host dropped %s frames, so the capture has holes; raise --buffer, lower --snap or add "
                 "a --filter",
                 pks_format_count(drops).text);
    if (has_merged_frames(job))
        pks_warn(
            job->warnings,
            "some frames are larger than the MTU, so offloads merged them and hid their gaps; switch those "
            "off (ethtool -K %s %s)",
            pks_port_get_info(job->recorder.port)->link.name, offloads_off[direction_of(job->plan)]);
}

/* Only the frames show whether a NIC keeps its offer. */
static void report_clock(capture *job, json_t *report)
{
    pks_port_counters counters;
    pks_port_read_counters(job->recorder.port, &counters);
    const char *name = pks_port_get_info(job->recorder.port)->link.name;
    if (!counters.rx_unstamped)
        return;
    if (counters.rx_unstamped >= job->recorder.frames) {
        json_object_set_new(report, "clock", json_string(PKS_KERNEL_CLOCK));
        pks_warn(job->warnings, "%s offered hardware timestamps and gave none, so the times are the kernel's",
                 name);
    } else {
        json_object_set_new(report, "unstamped_frames", pks_json_count(counters.rx_unstamped));
        pks_warn(
            job->warnings,
            "%s did not stamp %s of the frames, so the kernel timed those and the gaps beside them are not "
            "exact; --clock software uses one clock for all",
            name, pks_format_count(counters.rx_unstamped).text);
    }
}

static json_t *make_report(capture *job)
{
    const pks_log_totals *written = pks_log_get_totals(job->recorder.log);
    json_t *files = json_array();
    for (uint64_t number = written->first_file; number <= written->last_file; number++) {
        g_autofree char *path = pks_log_file_path(job->recorder.log, number);
        json_array_append_new(files, pks_json_text(path));
    }
    json_t *totals = totals_json(job);
    warn_of_flaws(job, pks_json_get_count(totals, "tester_drops"));
    json_t *report = setup_json(job);
    report_clock(job, report);
    report_left_out(job, report, pks_json_get_count(totals, "tester_drops"));
    json_object_update_new(report,
                           json_pack("{s:o,s:o,s:o,s:o,s:o}", "started", pks_json_utc(job->started_utc_ns),
                                     "duration_s", pks_json_seconds(job->elapsed_ns), "rx", totals, "files",
                                     files, "files_deleted", pks_json_count(written->first_file - 1)));
    return report;
}

static void print_summary(const json_t *report)
{
    const json_t *totals = json_object_get(report, "rx"), *files = json_object_get(report, "files");
    uint64_t frames = pks_json_get_count(totals, "frames"),
             deleted = pks_json_get_count(report, "files_deleted");
    size_t count = json_array_size(files);
    cli_say("Captured %s frame%s (%s bytes) in %s; this host dropped %s\n", pks_format_count(frames).text,
            frames == 1 ? "" : "s", pks_format_count(pks_json_get_count(totals, "bytes")).text,
            pks_format_duration(pks_json_get_number(report, "duration_s") * 1e9).text,
            pks_format_count(pks_json_get_count(totals, "tester_drops")).text);
    uint64_t left_out = pks_json_get_count(report, "outgoing_left_out");
    if (left_out)
        cli_say("Left out %s outgoing frame%s; %s\n", pks_format_count(left_out).text,
                left_out == 1 ? "" : "s",
                g_str_equal(json_string_value(json_object_get(report, "direction")), "in")
                    ? "--direction both logs what this host sends"
                    : "a sender that bypasses the qdisc, as a fast pktsmith does, shows only at the far end");
    const char *first = json_string_value(json_array_get(files, 0));
    if (count > 1)
        cli_say("Kept %zu files, %s to %s\n", count, first,
                json_string_value(json_array_get(files, count - 1)));
    else if (first && !g_str_equal(first, "-"))
        cli_say("Kept in %s\n", first);
    if (deleted)
        cli_say("Deleted %s older, as --max-files asks\n", pks_format_count(deleted).text);
}

static bool capture_frames(cli_job *shell, GError **error)
{
    capture *job = shell->context;
    job->warnings = shell->warnings;
    if (!cli_listen(shell, (pks_loop){0}, error))
        return false;
    shell->report = make_report(job);
    print_summary(shell->report);
    if (pks_json_get_count(json_object_get(shell->report, "rx"), "tester_drops"))
        shell->verdict = PKS_INCONCLUSIVE;
    return true;
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    /* Unasked, it is left to the scheduler, which keeps it off the CPU that takes the interrupts. */
    const char *cpus = pks_plan_text(plan, "cpus");
    g_autoptr(pks_cpu_claim) claim = pks_cpus_claim(cpus, cpus ? 1 : 0, -1, &error);
    capture job = {.plan = plan,
                   .cpu = claim,
                   .log_options = {
                       .path = pks_plan_text(plan, "output"),
                       .snap_bytes = (uint32_t)pks_plan_whole(plan, "snap") ?: PKS_MAX_RECORD_BYTES,
                       .rotate_bytes = pks_plan_whole(plan, "rotate-size"),
                       .rotate_ns = pks_plan_whole(plan, "rotate-time"),
                       .max_files = pks_plan_whole(plan, "max-files"),
                       .is_stopping = cli_stop_requested,
                   }};
    if (!claim || !check_request(plan, words, &error) || !pks_log_check(&job.log_options, &error))
        return cli_fail(error);
    if (pks_plan_flag(plan, "stop-on-eof"))
        cli_stop_with_stdin(false);
    pks_listener listener = {&job, false, ask, start, record, stop};
    cli_exit status = cli_run_listening(
        plan, words, &(cli_job_kind){NULL, &listener, on_begin, on_sample, capture_frames}, &job);
    pks_log_free(job.recorder.log);
    return status;
}

const cli_command cli_command_capture = {
    .name = "capture",
    .arguments = "-i PORT -o FILE",
    .summary = "log headers with nanosecond times, for hours",
    .description = "Writes the start of each frame, with its whole length, to a pcap for\n"
                   "pktsmith analyze. It runs until a limit is reached or it is stopped.\n\n"
                   "  pktsmith capture -i eth2 -o after.pcap --duration 10s\n"
                   "  pktsmith capture -i eth1 -o tcp.pcap --direction both --filter tcp\n"
                   "  pktsmith capture -i eth2 -o day.pcap --rotate-size 1GB --max-files 100",
    .options = OPTIONS,
    .run = run,
};
