#include "port/claim.h"

#include <unistd.h>

#include "host/roles.h"
#include "host/routes.h"
#include "host/sysfs.h"
#include "port/shield.h"

enum {
    MAX_COMMAND_BYTES = 100
};

static const struct {
    pks_role ours, theirs;
    const char *harm;
} clashes[] = {
    {PKS_ROLE_RECEIVES, PKS_ROLE_TAKES_FRAMES, "takes every frame that arrives"},
    {PKS_ROLE_RECEIVES_ABOVE, PKS_ROLE_TAKES_FRAMES, "takes every frame before it gets there"},
    {PKS_ROLE_RECEIVES_ABOVE, PKS_ROLE_STOPS_FRAMES, "takes the test frames before they get there"},
    {PKS_ROLE_TAKES_FRAMES, PKS_ROLE_RECEIVES, "would lose its frames to this run"},
    {PKS_ROLE_TAKES_FRAMES, PKS_ROLE_RECEIVES_ABOVE, "would lose its frames to this run"},
    {PKS_ROLE_STOPS_FRAMES, PKS_ROLE_RECEIVES_ABOVE, "would lose its frames to this run"},
    {PKS_ROLE_REFLECTS, PKS_ROLE_REFLECTS, "already reflects, so each frame would go back twice"},
};

static char *command_line_of(pid_t pid)
{
    g_autoptr(GBytes) bytes = pks_sysfs_bytes(NULL, "proc/%d/cmdline", pid);
    gsize size = 0;
    const char *words = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    GString *line = g_string_new("pktsmith");
    for (gsize i = size ? strnlen(words, size) : 0; i + 1 < size && line->len < MAX_COMMAND_BYTES; i++)
        g_string_append_c(line, words[i] ? words[i] : ' ');
    g_string_append(line, line->len == MAX_COMMAND_BYTES ? "..." : "");
    return g_string_free(line, false);
}

/* The role is taken before the look, so that of two runs that start together at least one sees the other. */
static bool take(int roles, int interface_index, pks_role role, const char *name, GError **error)
{
    pks_role_take(roles, interface_index, role);
    for (size_t i = 0; i < G_N_ELEMENTS(clashes); i++) {
        pid_t holder =
            clashes[i].ours == role ? pks_role_holder(roles, interface_index, clashes[i].theirs) : 0;
        if (!holder)
            continue;
        g_autofree char *command = command_line_of(holder);
        return pks_fail_system(error,
                               "cannot receive on %s: process %d (%s) %s; wait for it, stop it, or use "
                               "another port",
                               name, holder, command, clashes[i].harm);
    }
    return true;
}

static bool take_all(int roles, const pks_port *port, const pks_port_needs *needs, GError **error)
{
    int index = port->info.interface_index;
    const char *name = port->info.link.name;
    g_autoptr(GArray) below = pks_interfaces_below(index, error);
    bool ok = below && take(roles, index, PKS_ROLE_RECEIVES, name, error) &&
              (!needs->reflects || take(roles, index, PKS_ROLE_REFLECTS, name, error)) &&
              (!port->takes_frames || take(roles, index, PKS_ROLE_TAKES_FRAMES, name, error)) &&
              (!pks_shield_is_needed(port, needs) || take(roles, index, PKS_ROLE_STOPS_FRAMES, name, error));
    for (guint i = 0; ok && i < below->len; i++)
        ok = take(roles, g_array_index(below, int, i), PKS_ROLE_RECEIVES_ABOVE, name, error);
    return ok;
}

int pks_claim_frames(const pks_port *port, const pks_port_needs *needs, GError **error)
{
    int roles = pks_roles_open(error);
    if (roles < 0 || take_all(roles, port, needs, error))
        return roles;
    close(roles);
    return -1;
}
