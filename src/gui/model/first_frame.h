/* The first frame of a stream, whatever its timing. Any thread may call these. */
#pragma once

#include "plan/spec.h"
#include "traffic/link.h"

/* A plan of that stream alone, enabled, with only what shapes its frames. */
pks_plan *gui_plan_of_frames(const pks_plan *plan, const pks_stream *stream);

/* Of such a plan. `link` gives the default source address. */
pks_frame *gui_first_frame(const pks_plan *plan, const pks_link *link, GError **error);

/* As pks_stream_spec_new, but it refuses a pipe: reading that would wait, and take its frames from the run.
 */
pks_stream_spec *gui_stream_spec_to_preview(const pks_plan *plan, const pks_stream *stream, GError **error);
