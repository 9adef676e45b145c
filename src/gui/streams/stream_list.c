#include "streams/stream_list.h"

#include <math.h>

#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "model/wording.h"
#include "widgets/style.h"

enum {
    COLUMN_ENABLED,
    COLUMN_MARKUP,
    COLUMN_HAS_PROBLEM,
};

struct _GuiStreamList {
    GtkBox parent;
    GtkTreeView *list;
    GtkListStore *rows;
    GtkWidget *pause_button, *load_title, *load, *load_bar, *load_detail, *rename_popover, *name_entry,
        *name_problem;
    const gui_context *context;
    bool is_refreshing;
};

G_DEFINE_TYPE(GuiStreamList, gui_stream_list, GTK_TYPE_BOX)

static char *describe_pace(const gui_load *load)
{
    const pks_intended_load *intended = load ? &load->intended : NULL;
    if (!intended)
        return g_strdup("");
    if (intended->frames == 1)
        return g_strdup("once");
    return g_strdup(intended->is_flat_out ? "flat out" : gui_format_speed(intended->wire_bps).text);
}

static char *row_markup(GuiStreamList *self, const pks_stream *stream)
{
    g_autofree char *name = g_utf8_make_valid(stream->name, -1);
    g_autofree char *source = pks_stack_looks_like(stream->source)
                                  ? g_utf8_make_valid(stream->source, -1)
                                  : g_filename_display_basename(stream->source);
    g_autofree char *pace = gui_steering_is_paused(self->context->steering, stream)
                                ? g_strdup("paused")
                                : describe_pace(gui_preview_stream_load(self->context->preview, stream));
    const char *from = pks_entries_get(stream->settings, "from"),
               *to = pks_entries_get(stream->settings, "to");
    g_autofree char *ports = g_strconcat(from ?: "", from || to ? " → " : "", to, NULL);
    g_autofree char *way = g_utf8_make_valid(ports, -1);
    /* The rate leads its line, where a narrow list does not cut it. */
    return g_markup_printf_escaped(
        "<b>%s</b>  <small>%s</small>\n<small><span alpha='75%%'>%s%s%s</span></small>", name, way, pace,
        *pace ? " · " : "", source);
}

static void refresh_rows(GuiStreamList *self)
{
    GPtrArray *streams = gui_document_plan(self->context->document)->streams;
    GtkTreeModel *model = GTK_TREE_MODEL(self->rows);
    GtkTreeIter row;
    bool has_row = gtk_tree_model_get_iter_first(model, &row);
    for (guint i = 0; i < streams->len; i++, has_row = gtk_tree_model_iter_next(model, &row)) {
        if (!has_row)
            gtk_list_store_append(self->rows, &row);
        const pks_stream *stream = streams->pdata[i];
        gboolean is_enabled = gui_stream_is_enabled(stream) &&
                              !gui_steering_is_paused(self->context->steering, stream),
                 was_enabled, had_problem;
        gboolean has_problem = gui_preview_stream_problem(self->context->preview, stream) != NULL;
        g_autofree char *markup = row_markup(self, stream);
        g_autofree char *old_markup = NULL;
        gtk_tree_model_get(model, &row, COLUMN_ENABLED, &was_enabled, COLUMN_MARKUP, &old_markup,
                           COLUMN_HAS_PROBLEM, &had_problem, -1);
        if (is_enabled != was_enabled || has_problem != had_problem || g_strcmp0(markup, old_markup) != 0)
            gtk_list_store_set(self->rows, &row, COLUMN_ENABLED, is_enabled, COLUMN_MARKUP, markup,
                               COLUMN_HAS_PROBLEM, has_problem, -1);
    }
    while (has_row)
        has_row = gtk_list_store_remove(self->rows, &row);
}

/* Of several ports, another might then be the busiest, so their load stays as it is planned. */
static pks_intended_load without_paused(GuiStreamList *self, pks_intended_load total)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    for (guint i = 0; plan->ports->len <= 1 && i < plan->streams->len; i++) {
        const gui_load *load = gui_preview_stream_load(self->context->preview, plan->streams->pdata[i]);
        if (load && gui_steering_is_paused(self->context->steering, plan->streams->pdata[i]))
            total.wire_bps = MAX(total.wire_bps - load->intended.wire_bps, 0);
    }
    return total;
}

static void refresh_load(GuiStreamList *self)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    const gui_load *busiest = gui_preview_busiest_port(self->context->preview);
    pks_intended_load sent = busiest ? without_paused(self, busiest->intended) : (pks_intended_load){0};
    const pks_intended_load *total = busiest ? &sent : NULL;
    double link_bps = (double)(busiest ? busiest->link_bps : gui_stream_link(plan, NULL).speed_bps);
    bool is_flat_out = total && total->is_flat_out,
         is_paced = total && !is_flat_out && total->wire_bps >= 0.5;
    gui_label_set(self->load_title, plan->ports->len > 1 ? "Busiest Port" : "Total Load");
    double share = is_paced && link_bps ? total->wire_bps / link_bps : is_flat_out;
    gui_label_set(self->load, is_paced      ? gui_format_speed(total->wire_bps).text
                              : is_flat_out ? "Flat out"
                                            : "—");
    g_autofree char *detail =
        !link_bps  ? g_strdup("The link’s speed is not known")
        : is_paced ? g_strdup_printf("%d.%d%% of %s", (int)lround(share * 1000) / 10,
                                     (int)lround(share * 1000) % 10, gui_format_speed(link_bps).text)
                   : g_strdup_printf("The link carries %s", gui_format_speed(link_bps).text);
    gui_label_set(self->load_detail, detail);
    gtk_level_bar_set_value(GTK_LEVEL_BAR(self->load_bar), MIN(share, 1));
    gui_set_class(self->load_bar, "overloaded", share > 1.00001);
}

static void refresh(GuiStreamList *self)
{
    GuiDocument *document = self->context->document;
    self->is_refreshing = true;
    refresh_rows(self);
    g_autoptr(GtkTreePath) path = gtk_tree_path_new_from_indices((int)gui_document_selection(document), -1);
    if (gui_document_stream(document) &&
        !gtk_tree_selection_path_is_selected(gtk_tree_view_get_selection(self->list), path))
        gtk_tree_view_set_cursor(self->list, path, NULL, FALSE);
    self->is_refreshing = false;
    refresh_load(self);
    GuiSteering *steering = self->context->steering;
    bool can_pause = gui_steering_can_pause(steering, gui_document_stream(document));
    bool is_paused = gui_steering_is_paused(steering, gui_document_stream(document));
    if (can_pause)
        gtk_button_set_label(GTK_BUTTON(self->pause_button), is_paused ? "Resume Stream" : "Pause Stream");
    gtk_widget_set_visible(self->pause_button, can_pause);
}

static void on_selected(GuiStreamList *self, GtkTreeSelection *selection)
{
    GtkTreeIter row;
    if (self->is_refreshing || !gtk_tree_selection_get_selected(selection, NULL, &row))
        return;
    g_autoptr(GtkTreePath) path = gtk_tree_model_get_path(GTK_TREE_MODEL(self->rows), &row);
    gui_document_select(self->context->document, (guint)gtk_tree_path_get_indices(path)[0]);
}

static void on_toggled(GuiStreamList *self, const char *path)
{
    GuiDocument *document = self->context->document;
    guint64 index = g_ascii_strtoull(path, NULL, 10);
    if (gui_runner_is_running(self->context->runner)) {
        gui_steering_toggle_pause(self->context->steering,
                                  gui_document_plan(document)->streams->pdata[index]);
        return;
    }
    pks_stream *stream = gui_document_begin(document, NULL)->streams->pdata[index];
    pks_entries_set(stream->settings, "enabled", gui_stream_is_enabled(stream) ? "no" : NULL);
    gui_document_end(document);
}

void gui_stream_list_rename(GuiStreamList *self)
{
    if (gui_runner_is_running(self->context->runner))
        return;
    GuiDocument *document = self->context->document;
    g_autoptr(GtkTreePath) path = gtk_tree_path_new_from_indices((int)gui_document_selection(document), -1);
    g_autofree char *name = g_utf8_make_valid(gui_document_stream(document)->name, -1);
    GdkRectangle area;
    gtk_tree_view_get_cell_area(self->list, path, gtk_tree_view_get_column(self->list, 1), &area);
    gtk_popover_set_pointing_to(GTK_POPOVER(self->rename_popover), &area);
    gtk_entry_set_text(GTK_ENTRY(self->name_entry), name);
    gtk_widget_hide(self->name_problem);
    gtk_widget_show(self->rename_popover);
    gtk_widget_grab_focus(self->name_entry);
}

static void on_name_given(GuiStreamList *self)
{
    g_autofree char *name = g_strstrip(g_strdup(gtk_entry_get_text(GTK_ENTRY(self->name_entry))));
    g_autoptr(GError) error = NULL;
    if (!gui_document_stream(self->context->document))
        return;
    if (!gui_streams_check_name(self->context->document, name, &error)) {
        gui_label_show(self->name_problem, error->message);
        return;
    }
    gtk_widget_hide(self->rename_popover);
    gui_streams_rename(self->context->document, name);
}

static gboolean on_key(GuiStreamList *self, const GdkEventKey *event)
{
    if (event->keyval != GDK_KEY_Delete)
        return GDK_EVENT_PROPAGATE;
    g_action_group_activate_action(G_ACTION_GROUP(self->context->window), "remove-stream", NULL);
    return GDK_EVENT_STOP;
}

static void gui_stream_list_class_init(GuiStreamListClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/stream_list.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, list);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, rows);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, load_title);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, load);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, load_bar);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, load_detail);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, rename_popover);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, name_entry);
    gtk_widget_class_bind_template_child(widget_class, GuiStreamList, name_problem);
    gtk_widget_class_bind_template_callback(widget_class, on_selected);
    gtk_widget_class_bind_template_callback(widget_class, on_toggled);
    gtk_widget_class_bind_template_callback(widget_class, on_name_given);
    gtk_widget_class_bind_template_callback(widget_class, on_key);
    gtk_widget_class_bind_template_callback(widget_class, gui_stream_list_rename);
}

static void gui_stream_list_init(GuiStreamList *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->pause_button = gui_button_new("", "win.pause-stream");
    g_object_set(self->pause_button, "margin", 6, NULL);
    gtk_container_add_with_properties(GTK_CONTAINER(self), self->pause_button, "position", 3, NULL);
    GtkLevelBar *bar = GTK_LEVEL_BAR(self->load_bar);
    gtk_level_bar_remove_offset_value(bar, GTK_LEVEL_BAR_OFFSET_LOW);
    gtk_level_bar_remove_offset_value(bar, GTK_LEVEL_BAR_OFFSET_HIGH);
    gtk_level_bar_remove_offset_value(bar, GTK_LEVEL_BAR_OFFSET_FULL);
}

GuiStreamList *gui_stream_list_new(const gui_context *context)
{
    GuiStreamList *self = g_object_new(GUI_TYPE_STREAM_LIST, NULL);
    self->context = context;
    gui_context_watch(context, G_CALLBACK(refresh), self);
    g_signal_connect_object(context->steering, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    return self;
}
