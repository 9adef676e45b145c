/* Keeps two runs off one interface where either would falsify what the other counts. */
#pragma once

#include "port/backend.h"

/* For a port that is about to receive. The claim lasts until the descriptor is closed; -1 if it is refused.
 */
int pks_claim_frames(const pks_port *port, const pks_port_needs *needs, GError **error);
