#include "builder/hex_editing.h"

#include "frame/describe.h"
#include "model/byte_edits.h"
#include "model/hex_text.h"
#include "model/stream_edits.h"

static bool overwrite(G_GNUC_UNUSED GuiHexView *view, guint offset, GBytes *bytes, const gui_context *context)
{
    const pks_frame *shown = gui_preview_frame(context->preview);
    if (!shown || offset > shown->layout.size)
        return false;
    g_autoptr(GError) error = NULL;
    pks_frame *changed = gui_bytes_overwrite(context->document, shown, offset, bytes, &error);
    if (changed)
        gui_preview_assume_frame(context->preview, changed);
    else
        gui_toast_problem(context->toast, error->message);
    return changed;
}

/* It says why if there are none. */
static GBytes *bytes_on_clipboard(const gui_context *context)
{
    g_autofree char *text = gtk_clipboard_wait_for_text(
        gtk_widget_get_clipboard(GTK_WIDGET(context->window), GDK_SELECTION_CLIPBOARD));
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = gui_hex_parse(text ?: "", &error);
    if (bytes && g_bytes_get_size(bytes))
        return g_steal_pointer(&bytes);
    gui_toast_problem(context->toast,
                      error ? error->message : "there is no hex on the clipboard; copy some first");
    return NULL;
}

void gui_paste_frame(const gui_context *context)
{
    g_autoptr(GBytes) bytes = bytes_on_clipboard(context);
    if (!bytes)
        return;
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (size < PKS_ETH_HEADER_BYTES || size > PKS_MAX_FRAME_BYTES) {
        g_autofree char *message = g_strdup_printf("the clipboard has %zu bytes, and a frame has %d to %d",
                                                   size, PKS_ETH_HEADER_BYTES, PKS_MAX_FRAME_BYTES);
        gui_toast_problem(context->toast, message);
        return;
    }
    g_auto(GStrv) words = pks_frame_describe(data, (uint32_t)size);
    gui_streams_replace_frame(context->document, (const char *const *)words);
}

static void on_paste(GuiHexView *view, guint offset, gboolean as_whole_frame, const gui_context *context)
{
    if (as_whole_frame) {
        gui_paste_frame(context);
        return;
    }
    g_autoptr(GBytes) bytes = bytes_on_clipboard(context);
    gui_document_stop_merging(context->document);
    if (bytes && overwrite(view, offset, bytes, context))
        gui_hex_view_move_cursor(view, (int64_t)(offset + g_bytes_get_size(bytes)));
}

static void follow_run(GuiRunner *runner, GuiHexView *view)
{
    gui_hex_view_set_editable(view, !gui_runner_is_running(runner));
}

void gui_hex_editing_attach(GuiHexView *view, const gui_context *context)
{
    g_signal_connect(view, "typed", G_CALLBACK(overwrite), (void *)context);
    g_signal_connect(view, "paste", G_CALLBACK(on_paste), (void *)context);
    g_signal_connect_object(context->runner, "state-changed", G_CALLBACK(follow_run), view, 0);
    follow_run(context->runner, view);
}
