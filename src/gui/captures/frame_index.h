/* The frames of a capture, to list in any order. Their first bytes are kept in a nameless temporary file, so
 * memory does not grow with the capture. One thread fills it while another reads. */
#pragma once

#include <gio/gio.h>

#include "frame/describe.h"

typedef struct gui_frame_index gui_frame_index;

typedef struct {
    uint64_t number;
    int64_t time_ns; /* since the first frame that is listed */
    uint32_t size;
    pks_frame_summary summary;
} gui_frame_row;

/* `filter` is BPF, or NULL. */
gui_frame_index *gui_frame_index_new(const char *path, const char *filter, GError **error);
gui_frame_index *gui_frame_index_ref(gui_frame_index *index);
void gui_frame_index_unref(gui_frame_index *index);

/* Reads the capture to its end. The frames before an error stay listed. */
bool gui_frame_index_fill(gui_frame_index *index, GPtrArray *warnings, GCancellable *cancellable,
                          GError **error);

uint64_t gui_frame_index_count(const gui_frame_index *index); /* so far */
bool gui_frame_index_row(const gui_frame_index *index, uint64_t position, gui_frame_row *row);

/* One whole frame, which may mean reading the capture up to it. */
pks_frame *gui_frame_index_frame(const gui_frame_index *index, uint64_t position, GCancellable *cancellable,
                                 GError **error);
