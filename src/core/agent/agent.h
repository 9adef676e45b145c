/* Serves a session's ports on one machine. The session drives it with the same requests whether it is in the
 * same process or behind ssh; end.h has a call for each. */
#pragma once

#include "agent/message.h"

typedef struct pks_agent pks_agent;

pks_agent *pks_agent_new(void);

/* Always gives a reply. A request that is malformed or out of turn gets an error and changes nothing. Its
 * "index" is the session's number for the port that it is about. */
json_t *pks_agent_handle(pks_agent *agent, json_t *request);

void pks_agent_free(pks_agent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_agent, pks_agent_free)

/* Greets, then answers requests from `in` on `out` until either closes or `should_stop` says so. */
void pks_agent_serve(int in, int out, bool (*should_stop)(void));
