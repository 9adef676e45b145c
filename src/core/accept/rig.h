/* The two ends of a link, set up once for any number of trials. */
#pragma once

#include "accept/end.h"
#include "accept/load.h"
#include "accept/progress.h"

enum {
    PKS_MAX_DIRECTIONS = 2
};

typedef struct {
    const char *name; /* forward or reverse */
    pks_end *from, *to;
    pks_plan *plan; /* its streams, addressed */
} pks_direction;

typedef struct {
    const pks_plan *plan; /* the user's */
    GPtrArray *warnings;
    pks_progress progress;

    pks_end *tx, *rx; /* the same end where the link turns the frames round */
    uint32_t direction_count;
    pks_direction directions[PKS_MAX_DIRECTIONS];
    bool shares_clock;
    uint64_t line_bps; /* the slower port's speed; 0: unknown */
    uint32_t mtu;      /* the smaller; 0: no limit */

    /* From pks_rig_start on. */
    uint64_t started_utc_ns;
    json_t *tx_findings, *rx_findings; /* the doctor's; NULL for `rx` where it is `tx` */
    uint32_t first_run_id, runs;
    bool is_probed;
    uint64_t probe_frames;

    /* Over all trials. */
    pks_tx_counts sent;
    uint64_t sending_ns;
    pks_rx_results received; /* with no streams */
} pks_rig;

/* Opens the ports; nothing is sent. The arguments outlive the rig. */
pks_rig *pks_rig_open(const pks_plan *plan, const pks_observer *observer, GPtrArray *warnings,
                      GError **error);
void pks_rig_close(pks_rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_rig, pks_rig_close)

/* The forward streams under a load, to learn what they ask for. `warnings` may be NULL. It also refuses
 * frames that the receiving port would drop for their size. */
pks_program *pks_rig_compile(const pks_rig *rig, const pks_load *load, GPtrArray *warnings, GError **error);

/* Starts the ports and finds the gateways. `heaviest` has every stream, and decides threads and backends.
 * `max_frame_bytes` is for trials with larger frames than it has. `expected_ns` is 0 if unknown. */
bool pks_rig_start(pks_rig *rig, const pks_load *heaviest, uint32_t max_frame_bytes, uint64_t expected_ns,
                   GError **error);

/* Each direction of each trial is a run of its own, so that a frame that comes late, or back to its sender,
 * is not counted. */
pks_rx_setup pks_rig_next_run(pks_rig *rig);
