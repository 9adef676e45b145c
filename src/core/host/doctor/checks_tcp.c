/* The doctor's checks of whether one TCP connection can fill a long path (RFC 7323, RFC 6349). */
#include "base/units.h"
#include "host/doctor/exam.h"
#include "host/sysfs.h"

#define UNSCALED_WINDOW_BYTES UINT64_C(65535)
#define LARGEST_WINDOW_BYTES (UNSCALED_WINDOW_BYTES << 14)
#define USUAL_LIMIT_BYTES (UINT64_C(6) << 20) /* advice for an unseen host must not lower Linux's own */

static uint64_t connections_needed(const pks_exam *exam)
{
    return MAX((pks_exam_bdp_bytes(exam) + LARGEST_WINDOW_BYTES - 1) / LARGEST_WINDOW_BYTES, 1);
}

static uint64_t window_bytes(const pks_exam *exam)
{
    return MIN(pks_exam_bdp_bytes(exam), LARGEST_WINDOW_BYTES);
}

static void check_bdp(pks_exam *exam)
{
    if (!exam->rate_bps) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "the port has no speed");
        pks_exam_advise(exam, "# give --rate");
        return;
    }
    bool is_beyond_tcp = connections_needed(exam) > 1;
    pks_exam_find(exam, is_beyond_tcp ? PKS_CHECK_WARN : PKS_CHECK_INFO, "%s at %s is %s bytes in flight%s",
                  pks_format_bps((double)exam->rate_bps).text,
                  pks_format_duration((double)exam->request->rtt_ns).text,
                  pks_format_count(pks_exam_bdp_bytes(exam)).text,
                  is_beyond_tcp ? ", more than one connection's largest window" : "");
    pks_exam_advise(exam, "# the far end needs the same settings; then confirm them with");
    pks_exam_advise(exam,
                    "pktsmith rfc6349 --to ADDRESS --far ssh://HOST --link-speed %" G_GUINT64_FORMAT
                    "bps --connections %" G_GUINT64_FORMAT,
                    exam->rate_bps, connections_needed(exam));
}

static void check_switch(pks_exam *exam, const char *name, pks_check_status when_off)
{
    int64_t value = pks_sysfs_number(exam->root, "proc/sys/net/ipv4/%s", name);
    if (value < 0) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "net.ipv4.%s cannot be read here", name);
    } else if (value) {
        pks_exam_find(exam, PKS_CHECK_OK, "on");
    } else {
        pks_exam_find(exam, when_off, "off");
        pks_exam_advise(exam, "sysctl -w net.ipv4.%s=1", name);
    }
}

static void check_sack(pks_exam *exam)
{
    check_switch(exam, "tcp_sack", PKS_CHECK_WARN);
}

static void check_timestamps(pks_exam *exam)
{
    check_switch(exam, "tcp_timestamps", PKS_CHECK_WARN);
}

static void check_window_scaling(pks_exam *exam)
{
    check_switch(exam, "tcp_window_scaling",
                 pks_exam_bdp_bytes(exam) > UNSCALED_WINDOW_BYTES ? PKS_CHECK_FAIL : PKS_CHECK_WARN);
}

/* The limit is the last number of the setting; `share` is how many bytes of it a byte of window takes. */
static void check_limit(pks_exam *exam, const char *group, const char *name, uint64_t share)
{
    g_autofree char *text = pks_sysfs_text(exam->root, "proc/sys/net/%s/%s", group, name);
    if (!text) {
        pks_exam_find(exam, PKS_CHECK_UNKNOWN, "net.%s.%s cannot be read here", group, name);
        return;
    }
    const char *space = strrchr(g_strdelimit(text, "\t", ' '), ' ');
    const char *last = space ? space + 1 : text;
    uint64_t limit_bytes = g_ascii_strtoull(last, NULL, 10);
    uint64_t needed_bytes = window_bytes(exam) * share;
    if (limit_bytes >= needed_bytes) {
        pks_exam_find(exam, exam->rate_bps ? PKS_CHECK_OK : PKS_CHECK_UNKNOWN, "up to %s bytes",
                      pks_format_count(limit_bytes).text);
        return;
    }
    double reachable_bps = (double)limit_bytes / (double)share * 8e9 / (double)exam->request->rtt_ns;
    pks_exam_find(exam, PKS_CHECK_WARN, "up to %s bytes, which holds a connection to about %s",
                  pks_format_count(limit_bytes).text, pks_format_bps(reachable_bps).text);
    const char *quote = space ? "'" : "";
    pks_exam_advise(exam, "sysctl -w net.%s.%s=%s%.*s%" G_GUINT64_FORMAT "%s", group, name, quote,
                    (int)(last - text), text, needed_bytes, quote);
}

/* Linux keeps up to half of a buffer for bookkeeping, and itself doubles a size that a program sets. */
static void check_tcp_rmem(pks_exam *exam)
{
    check_limit(exam, "ipv4", "tcp_rmem", 2);
}

static void check_tcp_wmem(pks_exam *exam)
{
    check_limit(exam, "ipv4", "tcp_wmem", 2);
}

static void check_rmem_max(pks_exam *exam)
{
    check_limit(exam, "core", "rmem_max", 1);
}

static void check_wmem_max(pks_exam *exam)
{
    check_limit(exam, "core", "wmem_max", 1);
}

const pks_check_row pks_tcp_checks[] = {
    {"bdp", check_bdp, "TCP fills a path only with a window of its bandwidth times its delay."},
    {"tcp_sack", check_sack, "Without selective acknowledgements, each lost segment costs a round trip."},
    {"tcp_timestamps", check_timestamps,
     "They time the round trip, and tell old segments from new once sequence numbers wrap."},
    {"tcp_window_scaling", check_window_scaling, "Without it, a window is at most 65,535 bytes."},
    {"tcp_rmem", check_tcp_rmem,
     "The receive buffer grows no further than this, and needs twice the window."},
    {"tcp_wmem", check_tcp_wmem, "The send buffer grows no further than this, and needs twice the window."},
    {"rmem_max", check_rmem_max,
     "It caps the receive window of a program that sets its own, as iperf3 -w does."},
    {"wmem_max", check_wmem_max,
     "It caps the send window of a program that sets its own, as iperf3 -w does."},
    {0},
};

GPtrArray *pks_doctor_tcp_advice(uint64_t rate_bps, uint64_t rtt_ns, bool is_this_host)
{
    static void (*const checks[])(pks_exam *) = {check_window_scaling, check_tcp_rmem, check_tcp_wmem};
    pks_exam exam = {.request = &(pks_doctor_request){.rtt_ns = rtt_ns}, .rate_bps = rate_bps};
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (!is_this_host) {
        pks_warn(lines, "sysctl -w net.ipv4.tcp_rmem='4096 131072 %" G_GUINT64_FORMAT "'",
                 MAX(2 * window_bytes(&exam), USUAL_LIMIT_BYTES));
        pks_warn(lines, "sysctl -w net.ipv4.tcp_wmem='4096 16384 %" G_GUINT64_FORMAT "'",
                 MAX(2 * window_bytes(&exam), USUAL_LIMIT_BYTES));
    }
    for (size_t i = 0; is_this_host && i < G_N_ELEMENTS(checks); i++) {
        pks_check check = {.advice = g_strdup("")};
        exam.check = &check;
        checks[i](&exam);
        if (*check.advice)
            pks_warn(lines, "%s", check.advice);
        g_free(check.found);
        g_free(check.advice);
    }
    return lines;
}
