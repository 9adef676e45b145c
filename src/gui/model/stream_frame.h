/* Any frame of a stream, whatever its timing. Any thread may call these. */
#pragma once

#include "plan/spec.h"

/* A plan that sends that stream alone, enabled, with only what shapes its frames. */
pks_plan *gui_plan_of_frames(const pks_plan *plan, const pks_stream *stream);

/* Frame `number`, from 0, as the plan's run makes it, less any signature. Settings that are wrong on their
 * own are passed over. `varies` learns whether the stream has other frames than this. */
pks_frame *gui_stream_frame(const pks_plan *plan, const pks_stream *stream, uint64_t number, bool *varies,
                            GError **error);

bool gui_stream_is_signed(const pks_plan *plan, const pks_stream *stream);

/* As pks_stream_spec_new, but it refuses a pipe: reading that would wait, and take its frames from the run.
 */
pks_stream_spec *gui_stream_spec_to_preview(const pks_plan *plan, const pks_stream *stream, GError **error);
