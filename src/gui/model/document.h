/* The plan being edited, with its file, its history and the stream in hand. Widgets only show it: they edit
 * it through these calls, and read it again on its "changed" signal. */
#pragma once

#include <gio/gio.h>

#include "plan/plan.h"

#define GUI_TYPE_DOCUMENT (gui_document_get_type())
G_DECLARE_FINAL_TYPE(GuiDocument, gui_document, GUI, DOCUMENT, GObject)

GuiDocument *gui_document_new(void);

/* Starts again with no history. Takes the plan; `path` is NULL if it has no file yet. It emits "reset" last.
 */
void gui_document_reset(GuiDocument *self, pks_plan *plan, const char *path);
bool gui_document_save(GuiDocument *self, const char *path, GError **error);
const char *gui_document_path(GuiDocument *self);
bool gui_document_is_modified(GuiDocument *self);
bool gui_document_file_has_changed(GuiDocument *self); /* by another program */
bool gui_document_file_has_shelved_streams(GuiDocument *self);

/* Both are valid until the next change. The stream is NULL only in a plan that has none. */
const pks_plan *gui_document_plan(GuiDocument *self);
const pks_stream *gui_document_stream(GuiDocument *self);
guint gui_document_selection(GuiDocument *self);
void gui_document_select(GuiDocument *self, guint stream);

/* The plan to change, until gui_document_end. Edits in a row with one `merge_key` are undone together, as
 * the keystrokes of one value should be; NULL never merges. */
pks_plan *gui_document_begin(GuiDocument *self, const char *merge_key);
pks_stream *gui_document_begin_stream(GuiDocument *self, const char *merge_key);
void gui_document_end(GuiDocument *self);
void gui_document_end_selecting(GuiDocument *self, guint stream);
void gui_document_stop_merging(GuiDocument *self);

/* What the plan's command does not take, kept for one that does. Change it only within an edit. */
pks_plan *gui_document_shelf(GuiDocument *self);

/* One edit each. A setting is the selected stream's; a NULL value removes the key. */
const char *gui_document_setting(GuiDocument *self, const char *key);
void gui_document_set_setting(GuiDocument *self, const char *key, const char *value);
const char *gui_document_option(GuiDocument *self, const char *key);
void gui_document_set_option(GuiDocument *self, const char *key, const char *value);

bool gui_document_can_undo(GuiDocument *self);
bool gui_document_can_redo(GuiDocument *self);
void gui_document_undo(GuiDocument *self);
void gui_document_redo(GuiDocument *self);
