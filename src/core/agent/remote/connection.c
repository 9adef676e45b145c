#include "agent/remote/connection.h"

#include <errno.h>
#include <gio/gio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/remote/channel.h"
#include "base/clock.h"
#include "base/thread.h"
#include "host/privilege.h"

enum {
    TICK_MS = 100,
    REPLY_TIMEOUT_MS = 30000,
    IMPATIENT_TIMEOUT_MS = 3000, /* once the user has asked to stop */
    EXIT_TIMEOUT_MS = 1000,
    SHELL_CANNOT_RUN = 126,
    SHELL_NOT_FOUND = 127,
    SSH_FAILED = 255,
};

struct pks_connection {
    GSubprocess *ssh;
    int socket;            /* ssh's stdin and stdout */
    int log;               /* its stderr: a file in memory, so that nobody has to drain it */
    off_t stale_log_bytes; /* written before the far end last answered */
    pks_channel channel;
    bool (*should_stop)(void);
    GError *failure;
};

/* Ctrl-C reaches ssh as well, and the far end's counts are still wanted. ssh ends when its stdin does. */
static void ignore_stop_signals(G_GNUC_UNUSED void *data)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
}

typedef struct {
    GSubprocessLauncher *launcher;
    char **command;
    GError *problem;
} launch;

/* The thread with which GLib awaits a child inherits the capabilities of this one, for good. */
static void *launch_unprivileged(void *data)
{
    launch *job = data;
    pks_privilege_drop();
    return g_subprocess_launcher_spawnv(job->launcher, (const char *const *)job->command, &job->problem);
}

static bool spawn_ssh(pks_connection *connection, char **command, GError **error)
{
    int pair[2];
    connection->log = memfd_create("ssh-log", MFD_CLOEXEC);
    if (connection->log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return pks_fail_system(error, "cannot start ssh: %s", g_strerror(errno));
    connection->socket = pair[0];
    pks_channel_init(&connection->channel, pair[0], pair[0]);

    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    g_subprocess_launcher_take_stdin_fd(launcher, dup(pair[1]));
    g_subprocess_launcher_take_stdout_fd(launcher, pair[1]);
    g_subprocess_launcher_take_stderr_fd(launcher, dup(connection->log));
    g_subprocess_launcher_set_child_setup(launcher, ignore_stop_signals, NULL, NULL);
    launch job = {launcher, command, NULL};
    GThread *thread = pks_thread_start("pks-ssh", launch_unprivileged, &job, error);
    connection->ssh = thread ? g_thread_join(thread) : NULL;
    g_autoptr(GError) problem = job.problem;
    return connection->ssh ||
           (thread &&
            pks_fail_system(error, "cannot start ssh: %s; install openssh-client", problem->message));
}

/* Gives ssh's exit status, or -1 if it had none. */
static int end_ssh(pks_connection *connection, int patience_ms)
{
    g_autoptr(GSubprocess) ssh = g_steal_pointer(&connection->ssh);
    if (!ssh)
        return -1;
    shutdown(connection->socket, SHUT_WR);
    for (int waited_ms = 0; waited_ms < patience_ms && g_subprocess_get_identifier(ssh); waited_ms++)
        pks_sleep_ns(PKS_NS_PER_MS);
    g_subprocess_force_exit(ssh);
    g_subprocess_wait(ssh, NULL, NULL);
    return g_subprocess_get_if_exited(ssh) ? g_subprocess_get_exit_status(ssh) : -1;
}

static char *last_logged_line(const pks_connection *connection)
{
    char tail[400] = {0};
    off_t size = lseek(connection->log, 0, SEEK_END);
    if (pread(connection->log, tail, sizeof tail - 1,
              MAX(size - (off_t)sizeof tail + 1, connection->stale_log_bytes)) <= 0)
        return g_strdup("it gave no reason");
    const char *newline = strrchr(g_strchomp(tail), '\n');
    json_auto_t *words = pks_words_pack(newline ? newline + 1 : tail);
    return pks_words_unpack(words);
}

static bool explain_early_end(pks_connection *connection, const pks_remote_port *remote, const char *program,
                              GError **error)
{
    int status = end_ssh(connection, EXIT_TIMEOUT_MS);
    g_autofree char *said = last_logged_line(connection);
    if (status == SSH_FAILED) {
        g_autofree char *port = remote->ssh_port ? g_strdup_printf("-p %u ", remote->ssh_port) : NULL;
        return pks_fail_system(error, "ssh failed (%s); check that 'ssh %s%s%s%s' works for this user", said,
                               port ?: "", remote->user ?: "", remote->user ? "@" : "", remote->host);
    }
    if (status == SHELL_NOT_FOUND || status == SHELL_CANNOT_RUN)
        return pks_fail_system(error, "%s is not installed there (%s); install it, or give --remote-program",
                               program, said);
    return pks_fail_system(error, "%s did not start as a far end (%s); check its version, and any sudo rule",
                           program, said);
}

/* A login script may print things before the greeting. */
static bool await_greeting(pks_connection *connection, const pks_remote_port *remote, const char *program,
                           GError **error)
{
    while (!connection->should_stop()) {
        json_auto_t *message = NULL;
        if (pks_channel_read(&connection->channel, TICK_MS, &message) == PKS_CHANNEL_CLOSED)
            return explain_early_end(connection, remote, program, error);
        if (pks_is_greeting(message))
            return pks_greeting_check(message, error);
    }
    end_ssh(connection, TICK_MS);
    return pks_fail_system(error, "stopped while ssh was connecting");
}

pks_connection *pks_connection_open(const pks_remote_port *remote, const char *program, bool through_sudo,
                                    bool (*should_stop)(void), GError **error)
{
    g_autoptr(pks_connection) connection = g_new(pks_connection, 1);
    *connection = (pks_connection){.socket = -1, .log = -1, .should_stop = should_stop};
    g_auto(GStrv) command = pks_remote_port_command(remote, program, through_sudo);
    if (!spawn_ssh(connection, command, error) || !await_greeting(connection, remote, program, error))
        return NULL;
    return g_steal_pointer(&connection);
}

static json_t *exchange(pks_connection *connection, const json_t *request, GError **error)
{
    json_t *reply = NULL;
    off_t logged_bytes = lseek(connection->log, 0, SEEK_END);
    pks_channel_state state = pks_channel_write(&connection->channel, request, REPLY_TIMEOUT_MS)
                                  ? PKS_CHANNEL_QUIET
                                  : PKS_CHANNEL_CLOSED;
    /* Ticks, not the clock: time for which this process was stopped is not the far end's silence. */
    int waited_ms = 0;
    for (; state == PKS_CHANNEL_QUIET; waited_ms += TICK_MS) {
        if (waited_ms >= (connection->should_stop() ? IMPATIENT_TIMEOUT_MS : REPLY_TIMEOUT_MS))
            break;
        state = pks_channel_read(&connection->channel, TICK_MS, &reply);
    }
    if (reply) {
        connection->stale_log_bytes = logged_bytes;
        return reply;
    }
    end_ssh(connection, state == PKS_CHANNEL_CLOSED ? EXIT_TIMEOUT_MS : 0);
    g_autofree char *said = last_logged_line(connection);
    if (state == PKS_CHANNEL_QUIET)
        pks_fail_system(error, "the far end gave no answer for %d s; keep ssh off the link under test",
                        waited_ms / 1000);
    else if (state == PKS_CHANNEL_LINE)
        pks_fail_system(error,
                        "something other than pktsmith wrote to the connection; check the login scripts");
    else
        pks_fail_system(error, "the far end went away (%s); run it again", said);
    return NULL;
}

json_t *pks_connection_call(pks_connection *connection, const json_t *request, GError **error)
{
    json_t *reply = connection->failure ? NULL : exchange(connection, request, &connection->failure);
    if (!reply)
        g_propagate_error(error, g_error_copy(connection->failure));
    return reply;
}

void pks_connection_close(pks_connection *connection)
{
    if (!connection)
        return;
    end_ssh(connection, EXIT_TIMEOUT_MS);
    pks_channel_clear(&connection->channel);
    if (connection->socket >= 0)
        close(connection->socket);
    if (connection->log >= 0)
        close(connection->log);
    g_clear_error(&connection->failure);
    g_free(connection);
}
