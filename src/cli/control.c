#include "control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/remote/channel.h"
#include "base/clock.h"
#include "cli.h"

enum {
    MAX_CLIENTS = 32, /* one more takes the place of the one that has been silent longest */
    MAX_REQUEST_BYTES = 64 << 10,
};

typedef struct {
    pks_channel channel;
    GString *unsent;
    bool may_have_more; /* whole lines that have been read */
} client;

struct cli_control {
    char *path;
    int listener;
    GPtrArray *clients;
};

static void free_client(void *data)
{
    client *own = data;
    if (own->channel.in != STDIN_FILENO)
        close(own->channel.in);
    pks_channel_clear(&own->channel);
    g_string_free(own->unsent, true);
    g_free(own);
}

static void add_client(cli_control *control, int fd)
{
    client *own = g_new0(client, 1);
    pks_channel_init(&own->channel, fd, fd);
    own->channel.max_line_bytes = MAX_REQUEST_BYTES;
    own->unsent = g_string_new(NULL);
    if (control->clients->len == MAX_CLIENTS)
        g_ptr_array_remove_index(control->clients,
                                 ((client *)control->clients->pdata[0])->channel.in == STDIN_FILENO);
    g_ptr_array_add(control->clients, own);
}

static int new_socket(const char *path, struct sockaddr_un *address, GError **error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (g_strlcpy(address->sun_path, path, sizeof address->sun_path) >= sizeof address->sun_path) {
        pks_fail_input(error, "%s is too long for a socket; use a path of under %zu bytes", path,
                       sizeof address->sun_path);
        return -1;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        pks_fail_system(error, "cannot make a socket: %s", g_strerror(errno));
    return fd;
}

int cli_control_connect(const char *path, GError **error)
{
    struct sockaddr_un address;
    int fd = new_socket(path, &address, error);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int cause = errno;
    close(fd);
    pks_fail_system(error, "no run answers at %s: %s; start one with --control %s, as this user", path,
                    g_strerror(cause), path);
    errno = cause;
    return -1;
}

static bool clear_stale_socket(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return pks_fail_input(error, "--control %s is there already and is no socket; name another path",
                              path);
    int fd = cli_control_connect(path, NULL);
    if (fd < 0 && errno == ECONNREFUSED && unlink(path) == 0)
        return true;
    if (fd >= 0)
        close(fd);
    return pks_fail_input(error, "--control %s is in use; stop that run, or name another path", path);
}

static bool listen_at(cli_control *control, const char *path, GError **error)
{
    struct sockaddr_un address;
    if ((control->listener = new_socket(path, &address, error)) < 0 || !clear_stale_socket(path, error))
        return false;
    mode_t mask = umask(0177);
    int result = bind(control->listener, (struct sockaddr *)&address, sizeof address);
    umask(mask);
    control->path = result == 0 ? g_strdup(path) : NULL;
    return (result == 0 && listen(control->listener, SOMAXCONN) == 0) ||
           pks_fail_input(error, "--control %s cannot be made: %s; name a path in a folder of your own", path,
                          g_strerror(errno));
}

cli_control *cli_control_open(const char *path, bool reads_stdin, GError **error)
{
    cli_control *control = g_new(cli_control, 1);
    *control = (cli_control){NULL, -1, g_ptr_array_new_with_free_func(free_client)};
    if (reads_stdin)
        add_client(control, STDIN_FILENO);
    if (!path || listen_at(control, path, error))
        return control;
    cli_control_close(control);
    return NULL;
}

/* One request, or a piece of a reply. False once the client has gone. */
static bool serve_client(client *own, cli_control_handler *handler, void *context)
{
    json_auto_t *request = NULL;
    pks_channel_state state =
        own->unsent->len ? PKS_CHANNEL_QUIET : pks_channel_read(&own->channel, 0, &request);
    own->may_have_more = state == PKS_CHANNEL_LINE || own->unsent->len;
    if (state == PKS_CHANNEL_LINE) {
        g_autoptr(GError) error = NULL;
        json_auto_t *reply = json_pack("{s:s, s:O*}", "type", "reply", "id", json_object_get(request, "id"));
        json_t *answer = handler(context, request, &error);
        json_object_update_new(reply, answer ?: json_pack("{s:o}", "error", cli_error_json(error)));
        if (own->channel.in == STDIN_FILENO) {
            cli_emit_line("reply", reply);
            return true;
        }
        g_autofree char *line = json_dumps(reply, JSON_COMPACT | JSON_REAL_PRECISION(15));
        g_string_append_c(g_string_append(own->unsent, line), '\n');
    }
    ssize_t count =
        own->unsent->len ? send(own->channel.out, own->unsent->str, own->unsent->len, MSG_NOSIGNAL) : 0;
    g_string_erase(own->unsent, 0, MAX(count, 0));
    return state != PKS_CHANNEL_CLOSED && (count >= 0 || errno == EAGAIN);
}

static void serve_once(cli_control *control, uint64_t wait_ns, cli_control_handler *handler, void *context)
{
    guint count = control->clients->len;
    struct pollfd fds[MAX_CLIENTS + 1];
    for (guint i = 0; i < count; i++) {
        const client *own = control->clients->pdata[i];
        fds[i] = (struct pollfd){own->channel.in, own->unsent->len ? POLLOUT : POLLIN, 0};
        wait_ns = own->may_have_more && !own->unsent->len ? 0 : wait_ns;
    }
    fds[count] = (struct pollfd){control->listener, POLLIN, 0};
    ppoll(fds, count + 1,
          &(struct timespec){(time_t)(wait_ns / PKS_NS_PER_S), (long)(wait_ns % PKS_NS_PER_S)}, NULL);
    for (guint i = count; i-- > 0;) {
        client *own = control->clients->pdata[i];
        if (!fds[i].revents && (!own->may_have_more || own->unsent->len))
            continue;
        bool is_there = serve_client(own, handler, context);
        if (!is_there && own->channel.in == STDIN_FILENO)
            cli_request_stop();
        if (!is_there)
            g_ptr_array_remove_index(control->clients, i);
        else if (own->channel.in != STDIN_FILENO)
            g_ptr_array_add(control->clients, g_ptr_array_steal_index(control->clients, i));
    }
    int fd = fds[count].revents ? accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;
    if (fd >= 0)
        add_client(control, fd);
}

void cli_control_serve(cli_control *control, uint64_t wait_ns, cli_control_handler *handler, void *context)
{
    uint64_t now_ns = pks_monotonic_ns(), end_ns = now_ns + wait_ns;
    do
        serve_once(control, end_ns - now_ns, handler, context);
    while ((now_ns = pks_monotonic_ns()) < end_ns && !cli_stop_requested());
}

void cli_control_close(cli_control *control)
{
    if (!control)
        return;
    if (control->path)
        unlink(control->path);
    if (control->listener >= 0)
        close(control->listener);
    g_ptr_array_unref(control->clients);
    g_free(control->path);
    g_free(control);
}
