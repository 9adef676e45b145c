#include "plan/remote_port.h"

#include <stdint.h>
#include <string.h>

#define SCHEME "ssh://"
#define LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

bool pks_is_remote_port(const char *name)
{
    return name && g_ascii_strncasecmp(name, SCHEME, strlen(SCHEME)) == 0;
}

static bool is_plain(const char *text, const char *allowed)
{
    return *text && *text != '-' && text[strspn(text, allowed)] == '\0';
}

/* Cuts `authority` up in place. */
static bool parse_authority(char *authority, pks_remote_port *remote)
{
    char *host = authority, *at = strrchr(authority, '@');
    if (at) {
        *at = '\0';
        host = at + 1;
        remote->user = g_strdup(authority);
        if (!is_plain(remote->user, LETTERS_AND_DIGITS "._-@"))
            return false;
    }
    char *rest = host + strcspn(host, ":");
    if (*host == '[') {
        rest = strchr(++host, ']');
        if (!rest)
            return false;
        *rest++ = '\0';
    }
    guint64 port = 0;
    if (*rest && (*rest != ':' || !g_ascii_string_to_unsigned(rest + 1, 10, 1, UINT16_MAX, &port, NULL)))
        return false;
    *rest = '\0';
    remote->ssh_port = (unsigned)port;
    remote->host = g_strdup(host);
    return is_plain(host, LETTERS_AND_DIGITS "._-:%");
}

pks_remote_port *pks_remote_port_parse(const char *name, GError **error)
{
    g_autoptr(pks_remote_port) remote = g_new0(pks_remote_port, 1);
    g_auto(GStrv) parts = g_strsplit(pks_is_remote_port(name) ? name + strlen(SCHEME) : "", "/", 2);
    if (g_strv_length(parts) != 2 || !*parts[1] || pks_is_remote_port(parts[1]) ||
        !parse_authority(parts[0], remote)) {
        pks_fail_input(error,
                       "'%s' is not a remote port; write ssh://[user@]host[:port]/PORT, as in ssh://far/eth1",
                       name);
        return NULL;
    }
    remote->port = g_strdup(parts[1]);
    return g_steal_pointer(&remote);
}

void pks_remote_port_free(pks_remote_port *remote)
{
    if (!remote)
        return;
    g_free(remote->user);
    g_free(remote->host);
    g_free(remote->port);
    g_free(remote);
}

char **pks_remote_port_command(const pks_remote_port *remote, const char *program, bool through_sudo)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "ssh", "-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
                            NULL);
    if (remote->user)
        g_strv_builder_add_many(words, "-l", remote->user, NULL);
    if (remote->ssh_port) {
        g_autofree char *port = g_strdup_printf("%u", remote->ssh_port);
        g_strv_builder_add_many(words, "-p", port, NULL);
    }
    /* Quotes keep the far shell from expanding ~, but it starts in the home folder. */
    g_autofree char *path =
        g_str_has_prefix(program, "~/") ? g_strconcat(".", program + 1, NULL) : g_strdup(program);
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *command = g_strconcat(through_sudo ? "sudo -n -- " : "", quoted, " far-end", NULL);
    g_strv_builder_add_many(words, "--", remote->host, command, NULL);
    return g_strv_builder_end(words);
}
