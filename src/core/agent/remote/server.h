/* What ssh starts: it keeps a copy of the session's testbed, and passes each request to this host's agent. */
#pragma once

#include "agent/agent.h"

typedef struct pks_server pks_server;

pks_server *pks_server_new(bool (*should_stop)(void));

/* Always gives a reply. A request that is malformed or out of turn gets an error. */
json_t *pks_server_answer(pks_server *server, json_t *request);

void pks_server_free(pks_server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_server, pks_server_free)

/* Greets, then answers requests from `in` on `out` until either closes or `should_stop` says so. */
void pks_serve(int in, int out, bool (*should_stop)(void));
