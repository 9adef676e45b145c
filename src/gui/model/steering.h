/* Makes a run follow the rates of its document, and pauses its streams.
 *
 * Signals: "changed", as the run takes or ceases to take changes; "refused" (const char *), with the reason.
 */
#pragma once

#include "model/preview.h"
#include "model/runner.h"

#define GUI_TYPE_STEERING (gui_steering_get_type())
G_DECLARE_FINAL_TYPE(GuiSteering, gui_steering, GUI, STEERING, GObject)

/* The arguments outlive it. */
GuiSteering *gui_steering_new(GuiDocument *document, GuiPreview *preview, GuiRunner *runner);

/* All are false while nothing runs, and for a NULL stream. */
bool gui_steering_can_pause(GuiSteering *self, const pks_stream *stream);
bool gui_steering_can_set_rate(GuiSteering *self, const pks_stream *stream);
bool gui_steering_can_set_total_rate(GuiSteering *self);
bool gui_steering_is_paused(GuiSteering *self, const pks_stream *stream);

/* Whether the document gives the stream a rate that the run has not taken. */
bool gui_steering_lags(GuiSteering *self, const pks_stream *stream);

void gui_steering_toggle_pause(GuiSteering *self, const pks_stream *stream);
