#include "builder/payload_box.h"

#include "model/hex_text.h"
#include "model/wording.h"
#include "widgets/style.h"

enum {
    ROW_BYTES = 16
};

struct _GuiPayloadBox {
    GtkBox parent;
    GtkTextBuffer *buffer;
    GtkWidget *view, *problem;
    const gui_context *context;
    char *shown; /* the payload that the text stands for */
    bool is_refreshing;
};

G_DEFINE_TYPE(GuiPayloadBox, gui_payload_box, GTK_TYPE_BOX)

static bool is_hex(const char *payload)
{
    return payload && g_ascii_strncasecmp(payload, "hex:", strlen("hex:")) == 0;
}

bool gui_payload_takes_lines(const char *payload)
{
    return is_hex(payload) || (payload && g_ascii_strncasecmp(payload, "text:", strlen("text:")) == 0);
}

static char *text_of(const char *payload)
{
    const char *content = strchr(payload, ':') + 1;
    g_autoptr(GBytes) bytes = is_hex(payload) ? pks_hex_parse(content, NULL) : NULL;
    return bytes ? gui_hex_format(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), ROW_BYTES)
                 : g_utf8_make_valid(content, -1);
}

static void refresh(GuiPayloadBox *self)
{
    const char *payload = gui_document_setting(self->context->document, "payload");
    gtk_widget_set_visible(GTK_WIDGET(self), gui_payload_takes_lines(payload));
    if (!gui_payload_takes_lines(payload) || g_strcmp0(payload, self->shown) == 0)
        return;
    g_autofree char *text = text_of(payload);
    g_free(self->shown);
    self->shown = g_strdup(payload);
    self->is_refreshing = true;
    gtk_text_buffer_set_text(self->buffer, text, -1);
    self->is_refreshing = false;
    gtk_widget_hide(self->problem);
}

static void on_typed(GuiPayloadBox *self)
{
    if (self->is_refreshing)
        return;
    g_autofree char *text = NULL;
    g_object_get(self->buffer, "text", &text, NULL);
    bool takes_hex = is_hex(self->shown);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = takes_hex ? gui_hex_parse(text, &error) : NULL;
    g_autofree char *digits =
        bytes ? pks_hex_format(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    g_free(self->shown);

    self->shown = g_strconcat(takes_hex ? "hex:" : "text:", digits ?: text, NULL);
    gui_document_set_setting(self->context->document, "payload", self->shown);
    bool is_wrong = error && !pks_setting_check("payload", self->shown, NULL, NULL);
    g_autofree char *reason = is_wrong ? gui_sentence(error->message) : NULL;
    gui_label_show(self->problem, reason);
}

static gboolean on_left(GuiPayloadBox *self)
{
    gui_document_stop_merging(self->context->document);
    return GDK_EVENT_PROPAGATE;
}

static void finalize(GObject *object)
{
    g_free(GUI_PAYLOAD_BOX(object)->shown);
    G_OBJECT_CLASS(gui_payload_box_parent_class)->finalize(object);
}

static void gui_payload_box_class_init(GuiPayloadBoxClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
}

static void gui_payload_box_init(GuiPayloadBox *self)
{
    self->view = g_object_new(GTK_TYPE_TEXT_VIEW, "wrap-mode", GTK_WRAP_WORD_CHAR, "accepts-tab", FALSE,
                              "left-margin", 8, "top-margin", 4, "visible", TRUE, NULL);
    self->buffer = gtk_text_view_get_buffer(GTK_TEXT_VIEW(self->view));
    self->problem = gui_wrapping_label_new(NULL, "problem");
    gui_set_class(self->view, "bytes", true);
    gui_set_accessible_name(self->view, "Payload content");
    gtk_container_add(GTK_CONTAINER(self),
                      g_object_new(GTK_TYPE_SCROLLED_WINDOW, "shadow-type", GTK_SHADOW_IN,
                                   "min-content-height", 84, "child", self->view, "visible", TRUE, NULL));
    gtk_container_add(GTK_CONTAINER(self), self->problem);
    g_signal_connect_swapped(self->buffer, "changed", G_CALLBACK(on_typed), self);
    g_signal_connect_swapped(self->view, "focus-out-event", G_CALLBACK(on_left), self);
}

GtkWidget *gui_payload_box_new(const gui_context *context)
{
    GuiPayloadBox *self = g_object_new(GUI_TYPE_PAYLOAD_BOX, "orientation", GTK_ORIENTATION_VERTICAL, NULL);
    self->context = context;
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    refresh(self);
    return GTK_WIDGET(self);
}
