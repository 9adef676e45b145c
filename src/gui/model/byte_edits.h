/* Bytes that are typed or pasted over a frame, as settings of the selected stream. */
#pragma once

#include "frame/frame.h"
#include "model/document.h"

/* `frame` is the stream's. A byte becomes part of its field, of the payload or of a byte@ setting, and
 * automatic lengths and checksums follow. Bytes past the end make the frame longer. It gives the frame with
 * those bytes alone changed. */
pks_frame *gui_bytes_overwrite(GuiDocument *document, const pks_frame *frame, uint32_t offset, GBytes *bytes,
                               GError **error);
