#include "base/clock.h"
#include "base/limits.h"
#include "plan/options.h"

static bool check_duration(const char *text, GError **error)
{
    uint64_t time_ns;
    return pks_parse_duration(text, &time_ns, error) &&
           (time_ns || pks_fail_input(error, "'%s' would send nothing; leave it out for no limit", text));
}

static bool check_count(const char *text, GError **error)
{
    uint64_t count;
    return pks_parse_count(text, &count, error) &&
           (count || pks_fail_input(error, "'%s' would send nothing; leave it out for no limit", text));
}

bool pks_check_threads(const char *text, GError **error)
{
    uint64_t count;
    return pks_parse_count(text, &count, error) &&
           ((count >= 1 && count <= PKS_MAX_THREADS) ||
            pks_fail_input(error, "'%s' is out of range; use 1 to %d", text, PKS_MAX_THREADS));
}

static bool check_interval(const char *text, GError **error)
{
    uint64_t time_ns;
    return pks_parse_duration(text, &time_ns, error) &&
           (time_ns >= 10 * PKS_NS_PER_MS ||
            pks_fail_input(error, "'%s' is too short; use 10ms or more", text));
}

static bool check_percentage(const char *text, GError **error)
{
    g_autofree char *digits = g_strndup(text, strlen(text) - (size_t)g_str_has_suffix(text, "%"));
    double number;
    if (!pks_parse_number(digits, &number, error))
        return false;
    return number == 0 || g_str_has_suffix(text, "%") ||
           pks_fail_input(error, "'%s' has no unit; write a percentage such as 10%%", text);
}

enum {
    FOR_STREAMS = PKS_FOR_SEND | PKS_FOR_TEST
};

/* The command line keeps these with the plan's ports, so they can come here only from a file. */
static bool refuse_in_plan(G_GNUC_UNUSED const char *text, GError **error)
{
    return pks_fail_input(error, "a plan has a section for each port; write [port NAME], then port = eth1");
}

const pks_option pks_run_options[] = {
    {"command", 0, PKS_VALUE_CHOICE, PKS_FOR_ANY, "send|test|rfc2544|y1564|mtu|stamp|rfc6349", "send",
     "Command", "the command that a plan is for", NULL},
    {"interface", 'i', PKS_VALUE_PORT, PKS_FOR_SEND, "PORT", NULL, "Sending port",
     "where to send: eth1, raw:eth1, xdp:eth1, dpdk:DEVICE or file:PATH", NULL},
    {"port", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "NAME=PORT", NULL, NULL,
     "name a port for from= and to=; give it once for each, up to 64", refuse_in_plan},
    {"port-address", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "NAME=ADDR", NULL, NULL,
     "a named port's IP address, which it sends from and answers for", refuse_in_plan},
    {"port-gateway", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "NAME=ADDR", NULL, NULL,
     "the next hop from a named port", refuse_in_plan},
    {"pattern", 0, PKS_VALUE_CHOICE, PKS_FOR_ALL, "mesh|pairs|many-to-one|one-to-many", NULL, "Pattern",
     "copy the streams that have no from= over the named ports", NULL},
    {"duration", 0, PKS_VALUE_DURATION, FOR_STREAMS | PKS_FOR_Y1564, "TIME", NULL, "Duration",
     "stop after this time, such as 60s or 1h", check_duration},
    {"count", 0, PKS_VALUE_COUNT, FOR_STREAMS, "N", NULL, "Total frames",
     "stop after this many frames, over all streams", check_count},
    {"rate", 0, PKS_VALUE_RATE, FOR_STREAMS | PKS_FOR_RFC2544, "RATE", NULL, "Total rate",
     "wire rate that the streams with no rate of their own share, by weight=", NULL},
    {"order", 0, PKS_VALUE_CHOICE, FOR_STREAMS, "interleave|sequence|random", "interleave", "Order",
     "send the streams together, in turns of one pass each, or shuffled", NULL},
    {"link-speed", 0, PKS_VALUE_BIT_RATE, PKS_FOR_ALL, "RATE", NULL, "Link speed",
     "what 100% and ipg= refer to, in place of the port's own speed", NULL},
    {"gateway", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "ADDRESS", NULL, "Gateway",
     "send to this next hop, found by ARP or neighbour discovery", NULL},
    {"threads", 0, PKS_VALUE_COUNT, PKS_FOR_ALL, "N", NULL, "Threads",
     "sending threads, each with a queue of its own; chosen for the rate unless given", pks_check_threads},
    {"cpus", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "LIST", NULL, "CPUs",
     "CPUs for those threads, such as 2,4-7; free ones near the NIC unless given", NULL},
    {"seed", 0, PKS_VALUE_COUNT, PKS_FOR_ALL, "N", "1", "Seed",
     "seed of all that is random; the same seed gives the same frames", NULL},
    {"seed-skip", 0, PKS_VALUE_COUNT, PKS_FOR_SEND, "N", "0", NULL,
     "give the streams the random values that they would have after N others", NULL},
    {"catch-up", 0, PKS_VALUE_TEXT, PKS_FOR_ALL, "PERCENT", "10%", "Catch-up",
     "how far over its rate a stream may go to make up for a stall", check_percentage},
    {"interval", 0, PKS_VALUE_DURATION, PKS_FOR_ANY, "TIME", "1s", "Interval", "time between live figures",
     check_interval},
    {"json", 0, PKS_VALUE_FLAG, PKS_FOR_ANY, NULL, NULL, "JSON",
     "print the report as one JSON document, and all else on stderr", NULL},
    {"json-lines", 0, PKS_VALUE_FLAG, PKS_FOR_ANY, NULL, NULL, "JSON lines",
     "print a line of JSON each interval, and the report last", NULL},
    {"csv", 0, PKS_VALUE_PATH, PKS_FOR_ANY, "FILE", NULL, "CSV file", "write the results to a CSV file",
     NULL},
    {"quiet", 'q', PKS_VALUE_FLAG, PKS_FOR_ANY, NULL, NULL, "Quiet", "print only warnings and errors", NULL},
    {"force", 0, PKS_VALUE_FLAG, PKS_FOR_ALL, NULL, NULL, "Force",
     "allow a fast or endless run on the interface that holds the default route", NULL},
    {"control", 0, PKS_VALUE_PATH, PKS_FOR_ALL, "PATH", NULL, NULL,
     "take commands from pktsmith ctl, or from a script, on this Unix socket", NULL},
    {"save-plan", 0, PKS_VALUE_PATH, PKS_FOR_ANY, "FILE", NULL, "Save plan",
     "write the run to a plan for pktsmith run, and send nothing", NULL},
    {"stop-on-eof", 0, PKS_VALUE_FLAG, PKS_FOR_ANY, NULL, NULL, "Stop with stdin",
     "stop when stdin closes; a plan on stdin then ends at a NUL byte, and with --json-lines commands may "
     "follow",
     NULL},
    {0},
};
