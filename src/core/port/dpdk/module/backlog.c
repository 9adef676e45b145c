#include "port/dpdk/module/backlog.h"

#include <glib.h>

#include "base/clock.h"
#include "base/limits.h"

static void add_wire_time(pks_backlog *backlog, uint64_t now_ns, uint64_t frames, uint64_t bytes)
{
    uint64_t wire_ns = (bytes + frames * PKS_WIRE_OVERHEAD_BYTES) * 8 * PKS_NS_PER_S / backlog->speed_bps;
    uint64_t full_ring_ns = now_ns + wire_ns * backlog->ring_frames / frames;
    uint64_t empty_ns = MAX(backlog->empty_ns, now_ns) + wire_ns;
    backlog->empty_ns = MAX(backlog->empty_ns, MIN(empty_ns, full_ring_ns));
}

void pks_backlog_note(pks_backlog *backlog, uint64_t now_ns, uint64_t frames, uint64_t bytes, bool is_full)
{
    backlog->frames += frames;
    if (frames && backlog->speed_bps)
        add_wire_time(backlog, now_ns, frames, bytes);
    if (!is_full)
        return;

    if (!backlog->first_full_ns || backlog->frames - backlog->last_full_frames > backlog->ring_frames / 2) {
        backlog->first_full_ns = now_ns;
        backlog->first_full_frames = backlog->frames;
    }
    backlog->last_full_frames = backlog->frames;
    uint64_t left_frames = backlog->frames - backlog->first_full_frames;
    if (left_frames >= backlog->ring_frames / 4)
        backlog->empty_ns = now_ns + (now_ns - backlog->first_full_ns) * backlog->ring_frames / left_frames;
}
