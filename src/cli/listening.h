/* What the commands share that only take frames in, on one port of this host. */
#pragma once

#include "job.h"

bool cli_check_listen_time(const char *text, GError **error);

/* Rows for a command's options. */
/* clang-format off */
#define CLI_LISTENING_OPTIONS                                                                                \
    {"interface", 'i', PKS_VALUE_PORT, 0, "PORT", NULL, "Port",                                              \
     "where frames come in: eth1, raw:eth1, xdp:eth1 or dpdk:DEVICE", NULL},                                 \
    {"duration", 0, PKS_VALUE_DURATION, 0, "TIME", NULL, "Duration",                                         \
     "stop after this time, such as 60s or 1h", cli_check_listen_time},                                      \
    {"rx-address", 0, PKS_VALUE_TEXT, 0, "ADDRESS", NULL, "Own address",                                     \
     "answer ARP or neighbour discovery for this IP address, or several with commas", pks_addresses_check},  \
    {"threads", 0, PKS_VALUE_COUNT, 0, "N", NULL, "Threads",                                                 \
     "receiving threads, each with a queue of its own", pks_check_threads},                           \
    {"cpus", 0, PKS_VALUE_TEXT, 0, "LIST", NULL, "CPUs",                                                     \
     "CPUs for those threads, such as 2,4-7; free ones near the NIC unless given", NULL},                    \
    {"interval", 0, PKS_VALUE_DURATION, 0, "TIME", "1s", "Interval",                                         \
     "time between live figures", cli_check_listen_time},                                                    \
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON",                                                       \
     "print the report as one JSON document, and all else on stderr", NULL},                                 \
    {"json-lines", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON lines",                                           \
     "print a line of JSON at the start and each interval, and the report last", NULL},                      \
    {"quiet", 'q', PKS_VALUE_FLAG, 0, NULL, NULL, "Quiet", "print only warnings and errors", NULL}
/* clang-format on */

bool cli_check_no_words(const char *const *words, GError **error);
cli_exit cli_run_listening(const pks_plan *plan, const char *const *words, const cli_job_kind *kind,
                           void *context);

/* For a job's `run`: goes on until --duration, a stop, or the end that `loop` or the listener finds. */
bool cli_listen(cli_job *job, pks_loop loop, GError **error);

/* Says "<verb> on PORT", which scripts may wait for, and begins the report. */
void cli_listening_begin(cli_job *job, const char *verb);

/* An interval's time, elapsed_s, interval_s and, with --duration, progress. The last gives the report its
 * duration. */
json_t *cli_listening_interval(cli_job *job, const pks_sample *sample);
void cli_listening_show(const pks_sample *sample, const json_t *interval, const char *figures);
