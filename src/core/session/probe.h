/* A port can have carrier and forward nothing yet: spanning tree takes up to 50 s, and starts again when
 * taking a card for DPDK or XDP bounces its link. So the first trial waits until frames get through. */
#pragma once

#include "session/session.h"

/* Keeps a wait for the path within its patience, and tells the user of it. Starts zeroed. */
typedef struct {
    uint64_t began_ns;
    bool hears_spanning_tree, has_told;
} pks_path_wait;

/* Call it before the first try and after each that fails. */
bool pks_path_wait_goes_on(pks_path_wait *wait, pks_session *session);

/* Probes the paths of the streams that `load` has. One that stays dead is no error: the trial will show it.
 */
bool pks_probe_paths(pks_session *session, const pks_load *load, GError **error);
