#include "run/result_table.h"

#include "report/acceptance/acceptance_tables.h"
#include "widgets/style.h"

enum {
    MAX_ROWS_IN_FULL = 12, /* a longer table scrolls by itself */
    SCROLLING_HEIGHT_PX = 320,
};

struct _GuiResultTable {
    GtkBox parent;
    GtkWidget *scroller;
    GtkTreeView *view;
    GtkListStore *store; /* the text of each column, then the row's weight */
    const pks_column *columns;
    GtkTreeViewColumn **shown; /* one for each of them */
    int column_count;
};

G_DEFINE_TYPE(GuiResultTable, gui_result_table, GTK_TYPE_BOX)

static const pks_column stream_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Wire rate", "tx.wire_bps", PKS_CELL_BPS},
    {"Sent", "tx.frames", PKS_CELL_COUNT},
    {"Failed", "tx.failed", PKS_CELL_FAULTS},
    {"Skipped", "tx.skipped", PKS_CELL_FAULTS},
    {"Received", "rx.frames", PKS_CELL_COUNT},
    {"Lost", "rx.lost", PKS_CELL_COUNT},
    {"Corrupted", "rx.corrupted", PKS_CELL_FAULTS},
    {"Altered", "rx.altered", PKS_CELL_FAULTS},
    {"Reordered", "rx.reordered", PKS_CELL_FAULTS},
    {"Duplicated", "rx.duplicated", PKS_CELL_FAULTS},
    {"Latency 99%", "latency_ns.p99", PKS_CELL_NS},
    {0},
};

static void finalize(GObject *object)
{
    g_free(GUI_RESULT_TABLE(object)->shown);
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
    /* Without a bar in sight, a count that the edge cuts short reads as a smaller one. */
    self->scroller = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "shadow-type", GTK_SHADOW_IN, "overlay-scrolling",
                                  FALSE, "child", self->view, "visible", TRUE, NULL);
    gtk_box_pack_end(GTK_BOX(self), self->scroller, FALSE, FALSE, 0);
}

static void add_column(GuiResultTable *self, int position)
{
    const pks_column *column = &self->columns[position];
    double alignment = pks_column_is_figures(column);
    GtkCellRenderer *cell =
        g_object_new(GTK_TYPE_CELL_RENDERER_TEXT, "xalign", alignment, "xpad", 4, "ypad", 2, NULL);
    GtkTreeViewColumn *shown = self->shown[position] = gtk_tree_view_column_new_with_attributes(
        column->heading, cell, "text", position, "weight", self->column_count, NULL);
    g_object_set(shown, "alignment", alignment, "expand", TRUE, NULL);
    /* A verdict goes next to the row's name, where a narrow window does not hide it. */
    gtk_tree_view_insert_column(self->view, shown, column->kind == PKS_CELL_VERDICT ? 1 : -1);
}

static GuiResultTable *table_new(const char *name, const pks_column *columns)
{
    GuiResultTable *self =
        g_object_new(GUI_TYPE_RESULT_TABLE, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 6, NULL);
    self->columns = columns;
    while (columns[self->column_count].heading)
        self->column_count++;
    self->shown = g_new(GtkTreeViewColumn *, (size_t)self->column_count);
    g_autofree GType *types = g_new(GType, (size_t)self->column_count + 1);
    for (int i = 0; i < self->column_count; i++) {
        types[i] = G_TYPE_STRING;
        add_column(self, i);
    }
    types[self->column_count] = G_TYPE_INT;
    g_autoptr(GtkListStore) store = self->store = gtk_list_store_newv(self->column_count + 1, types);
    gtk_tree_view_set_model(self->view, GTK_TREE_MODEL(store));
    gui_set_accessible_name(self->view, name);
    return self;
}

/* Rare faults take up room only when there are some. */
static bool is_worth_showing(const pks_column *column, const json_t *rows)
{
    if (column->kind != PKS_CELL_FAULTS)
        return pks_column_is_used(column, rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_number_value(pks_json_at(json_array_get(rows, i), column->path)) > 0)
            return true;
    return false;
}

static void set_row(GuiResultTable *self, GtkTreeIter *at, const json_t *row)
{
    for (int i = 0; i < self->column_count; i++) {
        g_autofree char *text = pks_cell_text(pks_json_at(row, self->columns[i].path), self->columns[i].kind);
        gtk_list_store_set(self->store, at, i, text, -1);
    }
    bool stands_out =
        json_object_get(row, "is_total") || g_str_equal(pks_json_get_text(row, "verdict"), "fail");
    gtk_list_store_set(self->store, at, self->column_count,
                       stands_out ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL, -1);
}

/* Rows are changed in place, so that the view keeps its scroll position through a run. */
static void show_rows(GuiResultTable *self, const json_t *rows)
{
    GtkTreeModel *model = GTK_TREE_MODEL(self->store);
    GtkTreeIter at;
    bool has_row = gtk_tree_model_get_iter_first(model, &at);
    for (size_t i = 0; i < json_array_size(rows); i++, has_row = gtk_tree_model_iter_next(model, &at)) {
        if (!has_row)
            gtk_list_store_append(self->store, &at);
        set_row(self, &at, json_array_get(rows, i));
    }
    while (has_row)
        has_row = gtk_list_store_remove(self->store, &at);
    for (int i = 0; i < self->column_count; i++)
        gtk_tree_view_column_set_visible(self->shown[i], is_worth_showing(&self->columns[i], rows));
    bool is_long = json_array_size(rows) > MAX_ROWS_IN_FULL;
    g_object_set(self->scroller, "vscrollbar-policy", is_long ? GTK_POLICY_AUTOMATIC : GTK_POLICY_NEVER,
                 "height-request", is_long ? SCROLLING_HEIGHT_PX : -1, NULL);
    gtk_widget_set_visible(GTK_WIDGET(self), json_array_size(rows) > 0);
}

GuiResultTable *gui_counters_new(void)
{
    return table_new("Counters", stream_columns);
}

void gui_counters_show(GuiResultTable *self, const json_t *report)
{
    json_auto_t *rows = json_copy(json_object_get(report, "streams"));
    if (json_array_size(rows) > 1)
        json_array_append_new(rows,
                              json_pack("{ss sb sO sO* sO*}", "name", "Total", "is_total", true, "tx",
                                        json_object_get(report, "tx"), "rx", json_object_get(report, "rx"),
                                        "latency_ns", json_object_get(report, "latency_ns")));
    show_rows(self, rows);
}

static void add_finding(GtkContainer *box, const char *title, const pks_column *columns, const json_t *rows)
{
    GuiResultTable *table = table_new(title, columns);
    gtk_container_add(GTK_CONTAINER(table), gui_wrapping_label_new(title, "heading"));
    gtk_container_add(box, GTK_WIDGET(table));
    show_rows(table, rows);
}

void gui_findings_add(GtkContainer *box, const json_t *report)
{
    static const struct {
        const char *key, *title;
        const pks_column *columns;
    } benchmarks[] = {
        {"throughput", "Throughput", pks_throughput_columns},
        {"latency", "Latency", pks_latency_columns},
        {"frame_loss", "Frame Loss", pks_frame_loss_columns},
        {"back_to_back", "Back-to-Back Frames", pks_back_to_back_columns},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(benchmarks); i++)
        add_finding(box, benchmarks[i].title, benchmarks[i].columns,
                    json_object_get(report, benchmarks[i].key));
    const json_t *services = json_object_get(report, "services");
    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i);
        g_autofree char *title = g_strdup_printf("Service %s: %s", pks_json_get_text(service, "name"),
                                                 pks_json_get_text(service, "verdict"));
        add_finding(box, title, pks_step_columns, json_object_get(service, "steps"));
    }
}
