/* A machine that has some of a session's ports: this one's agent, or one connection to another's. */
#pragma once

#include "agent/agent.h"
#include "agent/connection.h"

typedef struct {
    pks_agent *agent; /* or */
    pks_connection *connection;
    const char *destination; /* the part of a port's name that says which machine; "" for this one */
    const char *prefix;      /* of its messages */
    GPtrArray *warnings;
    GStringChunk *strings;
    GHashTable *attachments; /* a path here to a path there */
} pks_host;

/* Finds the machine of `port` among `hosts`, or connects to it and adds it. Uses the run options
 * remote-program and remote-sudo. `warnings` outlives it. */
pks_host *pks_host_of(const char *port, GPtrArray *hosts, const pks_plan *plan, bool (*should_stop)(void),
                      GPtrArray *warnings, GError **error);
GPtrArray *pks_hosts_new(void);

/* Takes `request` over, which may be NULL. */
json_t *pks_host_call(pks_host *host, uint32_t index, const char *verb, json_t *request, GError **error);

/* Passes on a problem of that machine, and gives false. */
bool pks_host_fail(const pks_host *host, const GError *problem, GError **error);

/* Takes `text` over, and keeps it for as long as the host. */
const char *pks_host_keep(pks_host *host, char *text);

/* Files that the plan names are copied to another machine. */
json_t *pks_host_pack_plan(pks_host *host, const pks_plan *plan, GError **error);
