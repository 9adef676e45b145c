/* Messages over a pair of file descriptors, which the caller owns. */
#pragma once

#include "agent/remote/message.h"

typedef struct {
    int in, out;
    GString *pending; /* read, and not yet a whole line */
    size_t searched_bytes, max_line_bytes;
} pks_channel;

typedef enum {
    PKS_CHANNEL_LINE,
    PKS_CHANNEL_QUIET,
    PKS_CHANNEL_CLOSED, /* also for a line longer than max_line_bytes */
} pks_channel_state;

void pks_channel_init(pks_channel *channel, int in, int out);
void pks_channel_clear(pks_channel *channel);

/* Waits up to `timeout_ms` for more input. *message is NULL for a line that is not one. */
pks_channel_state pks_channel_read(pks_channel *channel, int timeout_ms, json_t **message);

/* False if the other side has gone, or takes nothing for `timeout_ms`. */
bool pks_channel_write(pks_channel *channel, const json_t *message, int timeout_ms);
