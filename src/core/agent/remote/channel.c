#include "agent/remote/channel.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

void pks_channel_init(pks_channel *channel, int in, int out)
{
    *channel = (pks_channel){in, out, g_string_new(NULL), 0, PKS_MAX_MESSAGE_BYTES};
}

void pks_channel_clear(pks_channel *channel)
{
    if (channel->pending)
        g_string_free(g_steal_pointer(&channel->pending), true);
}

static bool take_line(pks_channel *channel, json_t **message)
{
    GString *pending = channel->pending;
    const char *end =
        memchr(pending->str + channel->searched_bytes, '\n', pending->len - channel->searched_bytes);
    channel->searched_bytes = end ? 0 : pending->len;
    if (!end)
        return false;
    *message = pks_message_parse(pending->str, (size_t)(end - pending->str), NULL);
    g_string_erase(pending, 0, end + 1 - pending->str);
    return true;
}

pks_channel_state pks_channel_read(pks_channel *channel, int timeout_ms, json_t **message)
{
    *message = NULL;
    while (!take_line(channel, message)) {
        if (poll(&(struct pollfd){channel->in, POLLIN, 0}, 1, timeout_ms) <= 0)
            return PKS_CHANNEL_QUIET;
        char bytes[1 << 16];
        ssize_t count = read(channel->in, bytes, sizeof bytes);
        if (count < 0 && (errno == EINTR || errno == EAGAIN))
            return PKS_CHANNEL_QUIET;
        if (count <= 0 || channel->pending->len > channel->max_line_bytes)
            return PKS_CHANNEL_CLOSED;
        g_string_append_len(channel->pending, bytes, count);
    }
    return PKS_CHANNEL_LINE;
}

/* Never blocks once poll has found room. */
static ssize_t write_some(int fd, const char *bytes, size_t size)
{
    ssize_t count = send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return count < 0 && errno == ENOTSOCK ? write(fd, bytes, MIN(size, PIPE_BUF)) : count;
}

bool pks_channel_write(pks_channel *channel, const json_t *message, int timeout_ms)
{
    g_autofree char *line = json_dumps(message, JSON_COMPACT);
    if (!line)
        return false;
    size_t size = strlen(line);
    line[size++] = '\n';
    for (size_t done = 0; done < size;) {
        int ready = poll(&(struct pollfd){channel->out, POLLOUT, 0}, 1, timeout_ms);
        ssize_t count = ready > 0 ? write_some(channel->out, line + done, size - done) : -1;
        if (ready == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}
