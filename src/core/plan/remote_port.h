/* The name of a port on another machine: ssh://[user@]host[:port]/PORT. */
#pragma once

#include "base/error.h"

typedef struct {
    char *user; /* may be NULL */
    char *host;
    unsigned ssh_port; /* 0: ssh's own choice */
    char *port;
} pks_remote_port;

bool pks_is_remote_port(const char *name);

/* Only letters, digits and a few marks pass in the user and the host, because ssh hands them to a shell
 * where the user's configuration has a ProxyCommand. */
pks_remote_port *pks_remote_port_parse(const char *name, GError **error);
void pks_remote_port_free(pks_remote_port *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_remote_port, pks_remote_port_free)

/* The ssh command that starts `program` as the far end. Free with g_strfreev. */
char **pks_remote_port_command(const pks_remote_port *remote, const char *program, bool through_sudo);
