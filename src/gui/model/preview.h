/* What follows from a document: the selected stream's first frame, and each stream's demand or problem.
 * It is worked out on other threads after every edit or change of the port, and "changed" is emitted as
 * the answers come. */
#pragma once

#include "model/document.h"
#include "traffic/program.h"

#define GUI_TYPE_PREVIEW (gui_preview_get_type())
G_DECLARE_FINAL_TYPE(GuiPreview, gui_preview, GUI, PREVIEW, GObject)

GuiPreview *gui_preview_new(GuiDocument *document);

/* Settings that are wrong on their own are passed over, so that the frame stays while one is typed. */
const pks_frame *gui_preview_frame(GuiPreview *self);

/* Why that frame could not be made. It is then the last that could from the same source, or NULL. */
const char *gui_preview_frame_problem(GuiPreview *self);

/* The rest are NULL, or 0, where there is none or it is not known. */
const char *gui_preview_stream_problem(GuiPreview *self, const pks_stream *stream);
const pks_demand *gui_preview_stream_demand(GuiPreview *self, const pks_stream *stream);
const char *gui_preview_plan_problem(GuiPreview *self);
const pks_demand *gui_preview_total_demand(GuiPreview *self);
uint64_t gui_preview_link_speed_bps(GuiPreview *self);
