/* What each run is doing on an interface, for the others to see. A role is a lock on one byte of the network
 * namespace's own file, so it needs no folder or privilege, and ends when its descriptor is closed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef enum {
    PKS_ROLE_RECEIVES,
    PKS_ROLE_RECEIVES_ABOVE, /* on a VLAN, bond or bridge that stands on it */
    PKS_ROLE_TAKES_FRAMES,   /* no other run sees them */
    PKS_ROLE_STOPS_FRAMES,   /* test frames reach no interface above it */
    PKS_ROLE_REFLECTS,
    PKS_ROLE_USES_SHIELD,
    PKS_ROLE_REMOVES_SHIELD,
} pks_role;

/* The descriptor to hold roles by, or -1. */
int pks_roles_open(GError **error);
void pks_role_take(int roles, int interface_index, pks_role role);
void pks_role_give_up(int roles, int interface_index, pks_role role);

/* A process that holds the role by another descriptor; 0 if none does. */
pid_t pks_role_holder(int roles, int interface_index, pks_role role);
