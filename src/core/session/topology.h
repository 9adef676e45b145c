/* Which ports a plan has, and which of its streams go from where to where. */
#pragma once

#include "session/session.h"

/* Fills in the session's ends, as they are configured, and its written directions. It opens nothing. */
bool pks_topology_read(pks_session *session, GError **error);

/* For a plan with no named ports: refuses from=, to= and --pattern. */
bool pks_plan_check_needs_no_names(const pks_plan *plan, GError **error);
