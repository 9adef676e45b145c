/* `pktsmith test`: the plan's streams as one trial. */
#pragma once

#include "session/trial.h"

/* Streams with no rate fill the link, and a run with no end lasts ten seconds. */
pks_trial *pks_link_test_run(pks_session *session, GError **error);
