#include "run/result_table.h"

#include "widgets/style.h"

enum {
    MAX_ROWS_IN_FULL = 13, /* a longer table scrolls by itself */
    SCROLLING_HEIGHT_PX = 320,
};

struct _GuiResultTable {
    GtkScrolledWindow parent;
    GtkTreeView *view;
    GtkListStore *store; /* the text and the emphasis of each column */
    char *headings;
};

G_DEFINE_TYPE(GuiResultTable, gui_result_table, GTK_TYPE_SCROLLED_WINDOW)

static void finalize(GObject *object)
{
    g_free(GUI_RESULT_TABLE(object)->headings);
    G_OBJECT_CLASS(gui_result_table_parent_class)->finalize(object);
}

static void gui_result_table_class_init(GuiResultTableClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
}

static void gui_result_table_init(GuiResultTable *self)
{
    self->view = g_object_new(GTK_TYPE_TREE_VIEW, "enable-search", FALSE, "visible", TRUE, NULL);
    gui_set_class(self->view, "figures", true);
    gtk_tree_selection_set_mode(gtk_tree_view_get_selection(self->view), GTK_SELECTION_NONE);
}

GuiResultTable *gui_result_table_new(const char *name)
{
    /* Without a bar in sight, a count that the edge cuts short reads as a smaller one. */
    GuiResultTable *self =
        g_object_new(GUI_TYPE_RESULT_TABLE, "shadow-type", GTK_SHADOW_IN, "overlay-scrolling", FALSE, NULL);
    gtk_container_add(GTK_CONTAINER(self), GTK_WIDGET(self->view));
    gui_set_accessible_name(self->view, name);
    return self;
}

static void style_cell(GtkTreeViewColumn *column, GtkCellRenderer *cell, GtkTreeModel *model,
                       GtkTreeIter *row, void *place)
{
    int emphasis;
    gtk_tree_model_get(model, row, GPOINTER_TO_INT(place), &emphasis, -1);
    GdkRGBA colour;
    bool has_colour =
        emphasis >= PKS_BAD && gtk_style_context_lookup_color(
                                   gtk_widget_get_style_context(gtk_tree_view_column_get_tree_view(column)),
                                   emphasis == PKS_BAD ? "problem_color" : "caution_color", &colour);
    g_object_set(cell, "weight", emphasis == PKS_PLAIN ? PANGO_WEIGHT_NORMAL : PANGO_WEIGHT_BOLD,
                 "foreground-rgba", has_colour ? &colour : NULL, NULL);
}

static void set_columns(GuiResultTable *self, const pks_block *table)
{
    while (gtk_tree_view_get_n_columns(self->view))
        gtk_tree_view_remove_column(self->view, gtk_tree_view_get_column(self->view, 0));
    g_autofree GType *types = g_new(GType, 2 * (size_t)table->columns);
    for (guint i = 0; i < 2 * table->columns; i++)
        types[i] = i % 2 ? G_TYPE_INT : G_TYPE_STRING;
    g_autoptr(GtkListStore) store = self->store = gtk_list_store_newv(2 * (int)table->columns, types);
    gtk_tree_view_set_model(self->view, GTK_TREE_MODEL(store));
    for (int i = 0; i < (int)table->columns; i++) {
        const pks_cell *heading = pks_block_cell(table, (guint)i);
        double alignment = heading->is_figure;
        GtkCellRenderer *cell =
            g_object_new(GTK_TYPE_CELL_RENDERER_TEXT, "xalign", alignment, "xpad", 4, "ypad", 2, NULL);
        GtkTreeViewColumn *column = gtk_tree_view_column_new_with_attributes(NULL, cell, "text", 2 * i, NULL);
        /* A title would take an underscore in a port's name for a mnemonic. */
        g_object_set(column, "title", heading->text, "widget", gui_label_new(heading->text, NULL),
                     "alignment", alignment, "expand", TRUE, NULL);
        gtk_tree_view_column_set_cell_data_func(column, cell, style_cell, GINT_TO_POINTER(2 * i + 1), NULL);
        /* A verdict goes next to the row's name, where a narrow window does not hide it. */
        gtk_tree_view_insert_column(self->view, column, g_str_equal(heading->text, "Verdict") ? 1 : -1);
    }
}

static void set_rows(GuiResultTable *self, const pks_block *table)
{
    GtkTreeModel *model = GTK_TREE_MODEL(self->store);
    GtkTreeIter at;
    bool has_row = gtk_tree_model_get_iter_first(model, &at);
    for (guint row = 1; row < pks_block_rows(table); row++, has_row = gtk_tree_model_iter_next(model, &at)) {
        if (!has_row)
            gtk_list_store_append(self->store, &at);
        for (guint i = 0; i < table->columns; i++) {
            const pks_cell *cell = pks_block_cell(table, row * table->columns + i);
            gtk_list_store_set(self->store, &at, 2 * i, cell->text, 2 * i + 1, cell->emphasis, -1);
        }
    }
    while (has_row)
        has_row = gtk_list_store_remove(self->store, &at);
}

void gui_result_table_show(GuiResultTable *self, const pks_block *table)
{
    gtk_widget_set_visible(GTK_WIDGET(self), table != NULL);
    if (!table)
        return;
    g_autoptr(GString) headings = g_string_new(NULL);
    for (guint i = 0; i < table->columns; i++)
        g_string_append_printf(headings, "%s\n", pks_block_text(table, i));
    if (g_strcmp0(headings->str, self->headings) != 0) {
        set_columns(self, table);
        g_free(self->headings);
        self->headings = g_strdup(headings->str);
    }
    set_rows(self, table);
    bool is_long = pks_block_rows(table) - 1 > MAX_ROWS_IN_FULL;
    g_object_set(self, "vscrollbar-policy", is_long ? GTK_POLICY_AUTOMATIC : GTK_POLICY_NEVER,
                 "height-request", is_long ? SCROLLING_HEIGHT_PX : -1, NULL);
}
