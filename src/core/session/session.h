/* The ports of a run, on any number of machines, set up once for any number of trials. */
#pragma once

#include "agent/end.h"
#include "session/load.h"
#include "session/progress.h"

/* A set of a session's ports, a bit for each. */
typedef uint64_t pks_port_set;

static inline pks_port_set pks_port_set_of(const pks_end *end)
{
    return UINT64_C(1) << end->index;
}

/* All that one port sends. */
typedef struct {
    const char *name; /* forward, reverse, or the port's */
    pks_end *from;
    pks_plan *plan;        /* addressed once the session is started */
    pks_port_set *to;      /* for each stream, where it must arrive */
    uint32_t first_stream; /* among the session's `streams`; the way back has those of the way out */
} pks_direction;

typedef struct {
    const pks_plan *plan; /* the user's */
    GPtrArray *warnings;
    pks_progress progress;

    GPtrArray *hosts, *devices; /* pks_host, and the strings of the ends */
    uint32_t end_count;
    pks_end ends[PKS_MAX_PORTS];
    bool has_named_ports; /* else the ends are --tx and --rx, or one that is both */
    bool only_sends;
    GPtrArray *streams; /* pks_stream: those of the written directions, which a method may complete */
    uint32_t written_directions; /* one more follows with --bidirectional */
    uint32_t direction_count;
    pks_direction directions[PKS_MAX_PORTS];
    bool shares_clock;
    uint64_t line_bps; /* the slowest port's speed; 0: unknown */
    uint32_t mtu;      /* the smallest; 0: no limit */

    /* From pks_session_start on. */
    uint64_t started_utc_ns;
    uint32_t first_run_id, runs;
    bool is_probed;
    uint64_t probe_frames;
    pks_rx_results *probed; /* the ports' counts meanwhile */

    /* Over all trials. */
    pks_tx_counts sent;
    uint64_t sending_ns;
    pks_rx_results *received; /* with no streams */
} pks_session;

/* Opens the ports; nothing is sent. The arguments outlive the session. */
pks_session *pks_session_open(const pks_plan *plan, const pks_observer *observer, GPtrArray *warnings,
                              GError **error);
void pks_session_close(pks_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_session, pks_session_close)

/* Whether the link turns the frames round. */
static inline bool pks_session_is_loop(const pks_session *session)
{
    return !session->has_named_ports && session->end_count == 1;
}

/* For a method that measures what gets through: refuses a stream with to=none. */
bool pks_session_check_all_must_arrive(const pks_session *session, GError **error);

/* "reverse, " or "from a, ", to start a line about one direction of several. The caller frees it. */
char *pks_direction_prefix(const pks_session *session, const pks_direction *direction);

/* What a direction sends under a load. A session that only sends leaves its streams as they are. */
pks_plan *pks_session_plan_under(const pks_session *session, const pks_direction *direction,
                                 const pks_load *load);

/* A direction's streams under a load, to learn what they ask for. `warnings` may be NULL. It also refuses
 * frames that a receiving port would drop for their size. */
pks_program *pks_session_compile(const pks_session *session, const pks_direction *direction,
                                 const pks_load *load, GPtrArray *warnings, GError **error);

/* Starts the ports and finds the gateways. `heaviest` has every stream, and decides threads and backends.
 * `max_frame_bytes` is for trials with larger frames than it has. `expected_ns` is 0 if unknown. */
bool pks_session_start(pks_session *session, const pks_load *heaviest, uint32_t max_frame_bytes,
                       uint64_t expected_ns, GError **error);
