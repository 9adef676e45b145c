/* The run options of rfc2544, y1564 and mtu. */
#include "base/limits.h"
#include "plan/control_protocols.h"
#include "plan/options.h"
#include "plan/test_values.h"

enum {
    FOR_BOTH = PKS_FOR_RFC2544 | PKS_FOR_Y1564
};

static bool check_frames(const char *text, GError **error)
{
    g_autoptr(GArray) sizes = pks_parse_frame_sizes(text, error);
    return sizes != NULL;
}

static bool check_tests(const char *text, GError **error)
{
    unsigned parts;
    return pks_parse_test_parts(text, PKS_PARTS_RFC2544 | PKS_PARTS_Y1564, &parts, error);
}

static bool check_trial(const char *text, GError **error)
{
    uint64_t time_ns;
    if (!pks_parse_duration(text, &time_ns, error))
        return false;
    return time_ns >= 1000000 ||
           pks_fail_input(error, "'%s' is too short for a trial; give 1ms or more", text);
}

static bool check_resolution(const char *text, GError **error)
{
    double share;
    if (!pks_parse_share(text, &share, error))
        return false;
    return (share >= 0.00001 && share <= 0.5) ||
           pks_fail_input(error, "'%s' is out of range; give 0.001%% to 50%%", text);
}

static bool check_repeats(const char *text, GError **error)
{
    uint64_t count;
    if (!pks_parse_count(text, &count, error))
        return false;
    return (count >= 1 && count <= 1000) ||
           pks_fail_input(error, "'%s' is out of range; give 1 to 1000", text);
}

static bool check_protocols(const char *text, GError **error)
{
    unsigned set;
    return pks_parse_control_protocols(text, &set, error);
}

static bool check_mtu(const char *text, GError **error)
{
    const uint64_t least = PKS_MIN_FRAME_BYTES - PKS_ETH_HEADER_BYTES;
    uint64_t bytes;
    return pks_parse_count(text, &bytes, error) && ((bytes >= least && bytes <= PKS_MAX_FRAME_BYTES) ||
                                                    pks_fail_input(error, "'%s' is not an MTU; give %d to %d",
                                                                   text, (int)least, PKS_MAX_FRAME_BYTES));
}

const pks_option pks_standard_options[] = {
    {"tests", 0, PKS_VALUE_TEXT, FOR_BOTH, "LIST", "all", "Tests",
     "rfc2544: throughput,latency,loss,back-to-back,recovery and, if named, reset; y1564: "
     "cir,eir,policing,burst,performance and, if named, control",
     check_tests},
    {"trial", 0, PKS_VALUE_DURATION, FOR_BOTH, "TIME", "60s", "Trial length",
     "how long a trial or a configuration step sends", check_trial},
    {"frames", 0, PKS_VALUE_TEXT, PKS_FOR_RFC2544, "SIZES", "64,128,256,512,1024,1280,1518,jumbo",
     "Frame sizes, with FCS", "frame sizes with the FCS; jumbo is the largest that the ports carry",
     check_frames},
    {"search-trial", 0, PKS_VALUE_DURATION, PKS_FOR_RFC2544, "TIME", NULL, "Search trial length",
     "search with shorter trials, and confirm the result with a full one", check_trial},
    {"resolution", 0, PKS_VALUE_TEXT, PKS_FOR_RFC2544, "PERCENT", "0.5%", "Resolution",
     "end a search when its result is known to within this share of itself", check_resolution},
    {"repeats", 0, PKS_VALUE_COUNT, PKS_FOR_RFC2544, "N", NULL, "Repeats",
     "latency trials (20 unless given) and back-to-back searches (50) for each size", check_repeats},
    {"burst-limit", 0, PKS_VALUE_DURATION, PKS_FOR_RFC2544, "TIME", "2s", "Longest burst",
     "the longest burst that the back-to-back search tries", check_trial},
    {"reset-trial", 0, PKS_VALUE_DURATION, PKS_FOR_RFC2544, "TIME", "5m", "Reset trial length",
     "how long the reset test sends, while you reset the device and it comes back", check_trial},
    {"policing-margin", 0, PKS_VALUE_TEXT, PKS_FOR_Y1564, "PERCENT", "2%", "Policing margin",
     "how much more than CIR + EIR a policer may let through", pks_check_share},
    {"min-availability", 0, PKS_VALUE_TEXT, PKS_FOR_Y1564, "PERCENT", "100%", "Least availability",
     "the share of its seconds for which a service must be available", pks_check_share},
    {"must-cross", 0, PKS_VALUE_TEXT, PKS_FOR_Y1564, "LIST", NULL, "Must cross",
     "run the control step, and fail unless these protocols cross each service: stp,lacp,lldp, say, or all",
     check_protocols},
    {"must-not-cross", 0, PKS_VALUE_TEXT, PKS_FOR_Y1564, "LIST", NULL, "Must not cross",
     "run the control step, and fail if any of these does", check_protocols},
    {"min-mtu", 0, PKS_VALUE_COUNT, PKS_FOR_MTU, "BYTES", NULL, "Least MTU",
     "fail unless each path has this MTU or more", check_mtu},
    {"up-to", 0, PKS_VALUE_COUNT, PKS_FOR_MTU, "BYTES", NULL, "Largest MTU to try",
     "try no MTU above this; the ports' own unless given", check_mtu},
    {0},
};
