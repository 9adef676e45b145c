/* A far end started through the user's own ssh. */
#pragma once

#include "agent/remote/message.h"
#include "plan/remote_port.h"

typedef struct pks_connection pks_connection;

/* It waits for as long as ssh does, which may be asking for a password, or until `should_stop` says so. */
pks_connection *pks_connection_open(const pks_remote_port *remote, const char *program, bool through_sudo,
                                    bool (*should_stop)(void), GError **error);

/* The reply to `request`. Once the connection has failed, every call fails at once. */
json_t *pks_connection_call(pks_connection *connection, const json_t *request, GError **error);
void pks_connection_close(pks_connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_connection, pks_connection_close)
