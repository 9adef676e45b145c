/* Runs a config on its agents, one for each host. The ports are set up once for any number of runs. */
#pragma once

#include "agent/agent.h"
#include "session/progress.h"

typedef struct {
    const pks_config *config;
    GPtrArray *warnings;
    pks_progress progress;
    pks_testbed bed;
    GPtrArray *agents;
    bool shares_clock; /* all its hosts do; the ports of one host always do */
    uint64_t line_bps; /* the slowest port's speed; 0: unknown */
    uint32_t mtu;      /* the smallest; 0: no limit */
    uint32_t first_run_id, runs;

    /* For each port, what a method gives its streams where a load does not. */
    uint64_t fill_bps[PKS_MAX_PORTS], duration_ns[PKS_MAX_PORTS];

    /* From pks_session_start on. */
    uint64_t started_utc_ns;
    bool is_probed;
    bool takes_only_replies; /* on the way back */
    uint64_t probe_frames;
    pks_rx_results *probed; /* the ports' counts meanwhile */

    /* While a run that is no probe goes on. */
    pks_run *run;
    struct pks_sampler *sampler;

    /* Over all trials. */
    pks_tx_counts sent;
    uint64_t sending_ns;
    pks_rx_results *received; /* with no streams */
} pks_session;

/* Opens the ports; nothing is sent. The arguments outlive the session. `listener` may be NULL. */
pks_session *pks_session_open(pks_config *config, const pks_listener *listener, const pks_observer *observer,
                              GPtrArray *warnings, GError **error);
void pks_session_close(pks_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_session, pks_session_close)

/* A run with no legs yet, and run ids of its own, so that a frame that comes late is not counted. */
void pks_session_new_run(pks_session *session, pks_run *run);

/* The same with what each port sends under a load, whose `stream_pps` are for the config's written streams,
 * and for a probe those of the way back too.
 * It refuses frames that a receiving port would drop for their size. `run` must be cleared either way. */
bool pks_session_plan_run(pks_session *session, const pks_load *load, pks_run *run, GError **error);

/* Starts the ports and finds the gateways. `heaviest` has every stream, and decides threads and backends.
 * `max_frame_bytes` is for runs with larger frames than it has. `expected_ns` is 0 if unknown. */
bool pks_session_start(pks_session *session, const pks_load *heaviest, uint32_t max_frame_bytes,
                       uint64_t expected_ns, GError **error);

/* Waits, unless the user asks to stop. */
void pks_session_rest(const pks_session *session, uint64_t duration_ns);

/* "reverse, " or "from a, ", to start a line about one of several ports that send. The caller frees it. */
char *pks_leg_prefix(const pks_session *session, const pks_leg *leg);
