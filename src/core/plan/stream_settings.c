/* What each setting is called and how it is described. spec_settings.c gives them their effect. */
#include "plan/options.h"
#include "plan/test_values.h"

static bool check_excess_rate(const char *text, GError **error)
{
    uint64_t bps;
    return strcmp(text, "0") == 0 || pks_parse_bit_rate(text, &bps, error);
}

#define SETTING(name, kind, hint, default_text, label, help)                                                 \
    {                                                                                                        \
        name, 0, PKS_VALUE_##kind, PKS_FOR_ALL, hint, default_text, label, help, NULL                        \
    }

const pks_option pks_stream_settings[] = {
    SETTING("name", TEXT, "NAME", NULL, "Name", "the stream's name in reports; s1, s2, ... unless given"),
    SETTING("enabled", FLAG, "yes|no", "yes", "Enabled", "no keeps the stream in a plan and out of the run"),
    SETTING("size", TEXT, "BYTES", NULL, "Frame size",
            "frame bytes without the FCS: 9000, 60..1514, 60,590, imix, or RFC 6985 letters such as aaafg"),
    SETTING("payload", TEXT, "PAYLOAD", NULL, "Payload",
            "hex:DIGITS, text:TEXT, fill:BYTE, inc, random, file:PATH or tone:HZ[:-DB]"),
    SETTING("rate", TEXT, "RATE", NULL, "Wire rate",
            "wire rate, counting 24 bytes more a frame: 40G, 100%, 100kpps or max"),
    SETTING("data-rate", TEXT, "RATE", NULL, "Data rate", "bit rate of the frame bytes alone"),
    SETTING("gap", DURATION, "TIME", NULL, "Gap, start to start",
            "time from one frame's start to the next one's: 7us, 500ns"),
    SETTING("ipg", COUNT, "BYTES", NULL, "Idle bytes between",
            "idle bytes between frames at link speed; 12 is line rate"),
    SETTING("step-time", DURATION, "TIME", NULL, "Step time",
            "time on each step of a ramp, such as rate=1G..40G:1G, rate=1G,5G or size=60..1514:100"),
    SETTING("burst", COUNT, "N", NULL, "Burst", "frames in a burst"),
    SETTING("burst-gap", DURATION, "TIME", NULL, "Burst gap",
            "time from a burst's last frame to the next one's first"),
    SETTING("count", COUNT, "N", NULL, "Frames",
            "frames in a pass of a single frame; the total for a capture"),
    SETTING("loop", TEXT, "N|forever", NULL, "Passes", "passes through the capture, the count or the ramp"),
    SETTING("loop-gap", DURATION, "TIME", NULL, "Pause between passes",
            "time from a pass's last frame to the next one's first"),
    SETTING("start", DURATION, "TIME", NULL, "Start delay", "delay before the first frame"),
    SETTING("from", TEXT, "NAME", NULL, "From port", "the named port that sends it"),
    SETTING("to", TEXT, "NAME,...|none", NULL, "To ports",
            "the named ports that it must reach, and no others"),
    SETTING(
        "split", TEXT, "auto|NET/LEN,...", NULL, "Split by clients",
        "send a capture's clients' frames by from= and its servers' by to=, in order; NET holds the clients"),
    SETTING("divide", COUNT, "N", NULL, NULL, "send at 1/N of its own rate, as the copies of --pattern do"),
    SETTING("weight", NUMBER, "NUMBER", "1", "Weight", "the stream's share of --rate"),
    SETTING("speed", NUMBER, "NUMBER", NULL, "Replay speed", "replay a capture this many times as fast"),
    SETTING("max-gap", DURATION, "TIME", NULL, "Longest gap", "cut a capture's longer gaps to this"),
    SETTING("frame", TEXT, "FRAMES", NULL, "Frames to pick",
            "pick a capture's frames, from 1: 3, 10..20, 1,5"),
    SETTING("filter", TEXT, "BPF", NULL, "Filter", "pick a capture's frames by a tcpdump filter"),
    SETTING("fcs", CHOICE, "auto|strip|keep", "auto", "FCS in the capture",
            "whether a capture's frames end in an FCS to remove"),
    SETTING(
        "pop", TEXT, "LAYER,...", NULL, "Pop layers",
        "take the outer vlan or mpls off a capture's frames, or unwrap a tunnel such as vxlan, gre or gtp"),
    SETTING("push", TEXT, "LAYER,...", NULL, "Push layers",
            "put a vlan or mpls on a capture's frames; its fields then apply"),
    SETTING(
        "map", TEXT, "OLD=NEW,...", NULL, "Address map",
        "rewrite a capture's addresses, prefixes or ports wherever they stand: 10.0.0.0/16=198.18.0.0/16"),
    SETTING("unique", FLAG, "yes|no", "no", "Unique passes",
            "make each pass through a capture a new set of conversations"),
    SETTING("swap", FLAG, "yes|no", "no", "Swap ends",
            "send a capture's frames the other way: swap their MACs, IP addresses and ports"),
    SETTING("sign", FLAG, "yes|no", "no", "Sign", "end each payload with the test signature, for recv"),
    SETTING("checksums", CHOICE, "auto|fix|known|keep", "auto", "Checksums",
            "compute a capture's checksums in edited frames (auto), in all (fix) or in none (keep); known is "
            "auto, "
            "but lets those of unknown layers go stale"),
    SETTING("oversize", CHOICE, "refuse|skip|segment", "refuse", "Oversize frames",
            "what to do about frames that the port cannot carry; segment cuts up a capture's TCP and UDP "
            "super-frames"),
    SETTING("mtu", COUNT, "BYTES", NULL, "Segment MTU", "the longest IP packet that oversize=segment leaves"),
    {"max-loss", 0, PKS_VALUE_TEXT, PKS_FOR_TEST | PKS_FOR_Y1564, "FRAMES|PERCENT", NULL, "Most loss",
     "this stream's own limit, in place of --max-loss", pks_check_loss_limit},
    {"max-duplicated", 0, PKS_VALUE_TEXT, PKS_FOR_LOADS, "FRAMES|PERCENT", NULL, "Most duplicates",
     "this stream's own limit, in place of --max-duplicated", pks_check_loss_limit},
    {"max-reordered", 0, PKS_VALUE_TEXT, PKS_FOR_LOADS, "FRAMES|PERCENT", NULL, "Most reordering",
     "this stream's own limit, in place of --max-reordered", pks_check_loss_limit},
    {"max-outage", 0, PKS_VALUE_DURATION, PKS_FOR_TEST, "TIME", NULL, "Longest outage",
     "this stream's own limit, in place of --max-outage", NULL},
    {"max-latency", 0, PKS_VALUE_DURATION, PKS_FOR_TEST | PKS_FOR_Y1564, "TIME", NULL, "Most latency",
     "this stream's own limit, in place of --max-latency", NULL},
    {"max-jitter", 0, PKS_VALUE_DURATION, PKS_FOR_TEST | PKS_FOR_Y1564, "TIME", NULL, "Most jitter",
     "this stream's own limit, in place of --max-jitter", NULL},
    {"cir", 0, PKS_VALUE_BIT_RATE, PKS_FOR_Y1564, "RATE", NULL, "Committed rate",
     "a service's committed information rate, counting frames with their FCS", NULL},
    {"eir", 0, PKS_VALUE_TEXT, PKS_FOR_Y1564, "RATE", "0", "Excess rate",
     "a service's excess information rate, counted likewise", check_excess_rate},
    {"cbs", 0, PKS_VALUE_BYTES, PKS_FOR_Y1564, "BYTES", NULL, "Committed burst",
     "a service's committed burst size: the bytes that it may send at once, such as 64KiB", NULL},
    {"ebs", 0, PKS_VALUE_BYTES, PKS_FOR_Y1564, "BYTES", NULL, "Excess burst", "a service's excess burst size",
     NULL},
    {0},
};
