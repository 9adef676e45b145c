/* Behind NAT or a stateful firewall, only replies get back. So the way out sends each of its flows, and the
 * way back answers them at the addresses and ports with which they arrived. */
#pragma once

#include "session/session.h"

/* For the streams that `load` has. Mappings age, so it is done before each trial. */
bool pks_learn_way_back(pks_session *session, const pks_load *load, GError **error);
