#include "captures/frame_index.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdatomic.h>

#include "capture/reader.h"
#include "model/frames.h"

enum {
    HEAD_BYTES = 136, /* enough for the headers of a tunnel */
    ENTRIES_A_WRITE = 1024,
};

typedef struct {
    uint64_t number;
    int64_t time_ns;
    uint32_t size, captured_bytes;
    uint8_t head[HEAD_BYTES];
} entry;

struct gui_frame_index {
    char *path, *filter;
    int spool;
    _Atomic uint64_t count;
};

gui_frame_index *gui_frame_index_new(const char *path, const char *filter, GError **error)
{
    g_autofree char *spool_path = g_build_filename(g_get_tmp_dir(), "pktsmith-XXXXXX", NULL);
    int spool = g_mkstemp_full(spool_path, O_RDWR | O_CLOEXEC, 0600);
    if (spool < 0) {
        g_set_error(error, PKS_ERROR, PKS_ERROR_SYSTEM,
                    "cannot write in %s: %s; set TMPDIR to another folder", g_get_tmp_dir(),
                    g_strerror(errno));
        return NULL;
    }
    g_unlink(spool_path);
    gui_frame_index *index = g_atomic_rc_box_new0(gui_frame_index);
    index->path = g_strdup(path);
    index->filter = g_strdup(filter);
    index->spool = spool;
    return index;
}

gui_frame_index *gui_frame_index_ref(gui_frame_index *index)
{
    return g_atomic_rc_box_acquire(index);
}

static void clear(void *data)
{
    gui_frame_index *index = data;
    g_free(index->path);
    g_free(index->filter);
    close(index->spool);
}

void gui_frame_index_unref(gui_frame_index *index)
{
    g_atomic_rc_box_release_full(index, clear);
}

static bool append(gui_frame_index *index, const entry *entries, size_t count, GError **error)
{
    if (write(index->spool, entries, count * sizeof *entries) != (ssize_t)(count * sizeof *entries))
        return pks_fail_system(error, "%s has no room to list more frames; use a filter, or set TMPDIR",
                               g_get_tmp_dir());
    index->count += count;
    return true;
}

bool gui_frame_index_fill(gui_frame_index *index, GPtrArray *warnings, GCancellable *cancellable,
                          GError **error)
{
    g_autoptr(pks_capture_reader) reader =
        pks_capture_open(index->path, &(pks_capture_options){.filter = index->filter}, warnings, error);
    if (!reader)
        return false;
    g_autofree entry *batch = g_new(entry, ENTRIES_A_WRITE);
    g_autoptr(GError) failure = NULL;
    uint64_t first_ns = 0;
    size_t count = ENTRIES_A_WRITE;
    while (count == ENTRIES_A_WRITE && !g_cancellable_is_cancelled(cancellable)) {
        pks_record record;
        for (count = 0; count < ENTRIES_A_WRITE && pks_capture_next(reader, &record, &failure); count++) {
            if (!count && !index->count)
                first_ns = record.time_ns;
            batch[count] = (entry){
                record.number, (int64_t)(record.time_ns - first_ns), record.size, record.captured_bytes, {0}};
            memcpy(batch[count].head, record.bytes, MIN(record.captured_bytes, HEAD_BYTES));
        }
        if (!append(index, batch, count, error))
            return false;
    }
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

uint64_t gui_frame_index_count(const gui_frame_index *index)
{
    return index->count;
}

static bool read_entry(const gui_frame_index *index, uint64_t position, entry *found)
{
    return position < index->count &&
           pread(index->spool, found, sizeof *found, (off_t)(position * sizeof *found)) == sizeof *found;
}

bool gui_frame_index_row(const gui_frame_index *index, uint64_t position, gui_frame_row *row)
{
    entry found;
    if (!read_entry(index, position, &found))
        return false;
    *row = (gui_frame_row){.number = found.number, .time_ns = found.time_ns, .size = found.size};
    g_autoptr(pks_frame) frame =
        gui_frame_from_capture(found.head, MIN(found.captured_bytes, HEAD_BYTES), found.size);
    pks_frame_summarise(frame->bytes, found.size, &row->summary);
    return true;
}

pks_frame *gui_frame_index_frame(const gui_frame_index *index, uint64_t position, GCancellable *cancellable,
                                 GError **error)
{
    entry found = {0};
    if (read_entry(index, position, &found) && found.captured_bytes <= HEAD_BYTES)
        return gui_frame_from_capture(found.head, found.captured_bytes, found.size);
    g_autoptr(pks_capture_reader) reader = pks_capture_open(index->path, NULL, NULL, error);
    if (!reader)
        return NULL;
    pks_record record = {0};
    while (record.number != found.number && !g_cancellable_is_cancelled(cancellable) &&
           pks_capture_next(reader, &record, NULL))
        if (record.number == found.number && record.captured_bytes == found.captured_bytes &&
            memcmp(record.bytes, found.head, HEAD_BYTES) == 0)
            return gui_frame_from_capture(record.bytes, record.captured_bytes, record.size);
    g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "%s has changed since it was listed; open it again",
                index->path);
    return NULL;
}
