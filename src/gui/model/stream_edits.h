/* Changes to a document's streams. Each is one step of undo. */
#pragma once

#include "frame/frame.h"
#include "model/document.h"

/* The words of a new stream. */
extern const char *const gui_new_stream[];

/* `words` is a source, then key=value settings. */
void gui_streams_add(GuiDocument *document, const char *const *words);

/* As gui_streams_add, but it takes the place of a new plan's stream if that is still untouched. */
void gui_streams_import(GuiDocument *document, const char *const *words);

/* Changes the kind of run. Such an untouched stream becomes the one that the command sends by default. */
void gui_streams_set_command(GuiDocument *document, const char *command);

/* The rest act on the selected stream. This one keeps its name and timing. */
void gui_streams_replace_frame(GuiDocument *document, const char *const *words);
void gui_streams_duplicate(GuiDocument *document);
void gui_streams_remove(GuiDocument *document);
void gui_streams_move(GuiDocument *document, int places);
bool gui_streams_check_name(GuiDocument *document, const char *name, GError **error);
void gui_streams_rename(GuiDocument *document, const char *name);

bool gui_stream_is_enabled(const pks_stream *stream);

/* False for a capture, and for a stack that does not parse. */
bool gui_stream_stack(const pks_stream *stream, pks_stack *stack);

/* Whether a setting belongs to the source, and goes when that is replaced. */
bool gui_setting_is_content(const char *key);
