#include "base/clock.h"
#include "base/limits.h"
#include "cli.h"
#include "host/cpus.h"
#include "report/doctor.h"

static bool check_size(const char *text, GError **error)
{
    uint64_t bytes;
    return pks_parse_bytes(text, &bytes, error) &&
           ((bytes >= PKS_ETH_HEADER_BYTES && bytes <= PKS_MAX_FRAME_BYTES) ||
            pks_fail_input(error, "a frame cannot be %s bytes; give %d to %d", text, PKS_ETH_HEADER_BYTES,
                           PKS_MAX_FRAME_BYTES));
}

static bool check_rtt(const char *text, GError **error)
{
    uint64_t time_ns;
    return pks_parse_duration(text, &time_ns, error) &&
           ((time_ns > 0 && time_ns <= 5 * PKS_NS_PER_S) ||
            pks_fail_input(error, "%s is not a round-trip time of up to 5s; write it like 20ms", text));
}

static const pks_option OPTIONS[] = {
    {"interface", 'i', PKS_VALUE_PORT, 0, "PORT", NULL, "Port", "the port to examine", NULL},
    {"rate", 0, PKS_VALUE_BIT_RATE, 0, "RATE", NULL, "Rate",
     "the wire rate that it must reach; otherwise the link's speed", NULL},
    {"size", 0, PKS_VALUE_BYTES, 0, "BYTES", NULL, "Frame size",
     "the frames' size without FCS; otherwise 1514", check_size},
    {"rtt", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Round-trip time",
     "also check TCP for a path with this round-trip time", check_rtt},
    {"cpus", 0, PKS_VALUE_TEXT, 0, "LIST", NULL, "CPUs", "the CPUs that the run will use, such as 2,4-7",
     NULL},
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the findings as JSON", NULL},
    {0},
};

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    pks_doctor_request request = {
        .port = pks_plan_text(plan, "interface"),
        .rate_bps = pks_plan_whole(plan, "rate"),
        .frame_bytes = (uint32_t)pks_plan_whole(plan, "size"),
        .rtt_ns = pks_plan_whole(plan, "rtt"),
        .cpus = pks_plan_text(plan, "cpus"),
    };
    if (*words)
        pks_fail_input(&error, "doctor takes only options, not \"%s\"; name the port with -i", *words);
    else if (!request.port)
        pks_refuse_no_port(&error);
    else if (request.cpus)
        pks_cpus_count(request.cpus, &error); /* refuses those that a run would refuse */
    g_autoptr(pks_diagnosis) diagnosis = error ? NULL : pks_doctor_examine(&request, &error);
    if (!diagnosis)
        return cli_fail(error);

    json_auto_t *report = pks_diagnosis_json(diagnosis);
    g_autofree char *text = pks_diagnosis_text(diagnosis);
    if (!pks_plan_flag(plan, "json"))
        cli_say("%s", text);
    cli_emit_report(report);
    return CLI_EXIT_OK;
}

const cli_command cli_command_doctor = {
    .name = "doctor",
    .arguments = "-i PORT",
    .summary = "find what holds this host back",
    .description = "Checks the link, the NIC's settings and slot, the CPUs and the kernel, and gives the\n"
                   "command that mends each fault. It changes nothing.\n\n"
                   "  pktsmith doctor -i eth1 --rate 40G --size 9000\n"
                   "  pktsmith doctor -i eth1 --rate 10G --rtt 20ms",
    .options = OPTIONS,
    .run = run,
};
