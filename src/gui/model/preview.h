/* What follows from a document: a frame of the selected stream, and each stream's load or problem.
 * It is worked out on other threads after every edit or change of a port, and "changed" is emitted as
 * the answers come. */
#pragma once

#include "model/document.h"
#include "model/forecast.h"

#define GUI_TYPE_PREVIEW (gui_preview_get_type())
G_DECLARE_FINAL_TYPE(GuiPreview, gui_preview, GUI, PREVIEW, GObject)

GuiPreview *gui_preview_new(GuiDocument *document);

/* Settings that are wrong on their own are passed over, so that the frame stays while one is typed. */
const pks_frame *gui_preview_frame(GuiPreview *self);

/* Why that frame could not be made. It is then the last that could from the same source, or NULL. */
const char *gui_preview_frame_problem(GuiPreview *self);

/* Which of the stream's frames it is, from 0. Another stream starts at its first. */
uint64_t gui_preview_frame_number(GuiPreview *self);
void gui_preview_go_to_frame(GuiPreview *self, uint64_t number);
bool gui_preview_frame_varies(GuiPreview *self);

/* Takes a frame that stands until the edit just made is worked out, for the next keystroke to build on. */
void gui_preview_assume_frame(GuiPreview *self, pks_frame *frame);

/* The rest are NULL where there is none or it is not known. */
const char *gui_preview_stream_problem(GuiPreview *self, const pks_stream *stream);
const gui_load *gui_preview_stream_load(GuiPreview *self, const pks_stream *stream);
const gui_load *gui_preview_busiest_port(GuiPreview *self);

/* Whether the plan as it is now has been worked out, and has no problem. */
bool gui_preview_plan_is_sound(GuiPreview *self);

/* The problem that is nearest to the selected stream, and the box that it names (see gui_message_key). */
const char *gui_preview_problem(GuiPreview *self);
const char *gui_preview_problem_key(GuiPreview *self);

/* A problem that only a run could find, or NULL. If it names a box, it stands until the plan changes. */
void gui_preview_note_refusal(GuiPreview *self, const char *message);
