#include "run/report_view.h"

#include "model/wording.h"
#include "report/acceptance/acceptance.h"
#include "report/acceptance/acceptance_sections.h"
#include "widgets/chart_view.h"
#include "widgets/style.h"

enum {
    CHART_HEIGHT_PX = 240
};

static const pks_column stream_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Wire rate", "tx.wire_bps", PKS_CELL_BPS},
    {"Sent", "tx.frames", PKS_CELL_COUNT},
    {"Failed", "tx.failed", PKS_CELL_FAULTS},
    {"Skipped", "tx.skipped", PKS_CELL_FAULTS},
    {"Received", "rx.frames", PKS_CELL_COUNT},
    {"Lost", "rx.lost", PKS_CELL_FAULTS},
    {"In allowed outages", "rx.lost_in_allowed_outages", PKS_CELL_COUNT},
    {"Corrupted", "rx.corrupted", PKS_CELL_FAULTS},
    {"Altered", "rx.altered", PKS_CELL_FAULTS},
    {"Reordered", "rx.reordered", PKS_CELL_FAULTS},
    {"Duplicated", "rx.duplicated", PKS_CELL_FAULTS},
    {"Misdelivered", "rx.misdelivered", PKS_CELL_FAULTS},
    {"Latency 99%", "latency_ns.p99", PKS_CELL_NS},
};

/* Faults that are rarer than loss take up room only when there are some. */
static bool is_worth_showing(const pks_column *column, const json_t *rows)
{
    if (column->kind != PKS_CELL_FAULTS || g_str_equal(column->path, "rx.lost"))
        return true;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_number_value(pks_json_at(json_array_get(rows, i), column->path)) > 0)
            return true;
    return false;
}

void gui_counters_show(GuiResultTable *table, const json_t *report)
{
    json_auto_t *rows = json_copy(json_object_get(report, "streams"));
    pks_column columns[G_N_ELEMENTS(stream_columns) + 1] = {0}, *next = columns;
    for (const pks_column *column = stream_columns; column < stream_columns + G_N_ELEMENTS(stream_columns);
         column++)
        if (is_worth_showing(column, rows))
            *next++ = *column;
    /* Among named ports, a stream's direction is the port that sends it. */
    const char *direction = pks_json_get_text(json_array_get(rows, 0), "direction");
    if (!g_str_equal(direction, "forward") && !json_object_get(json_array_get(rows, 0), "to"))
        columns[1].heading = "From";
    bool has_total = json_array_size(rows) > 1;
    if (has_total)
        json_array_append_new(rows,
                              json_pack("{ss sO* sO* sO* sO*}", "name", "Total", "verdict",
                                        json_object_get(report, "verdict"), "tx",
                                        json_object_get(report, "tx"), "rx", json_object_get(report, "rx"),
                                        "latency_ns", json_object_get(report, "latency_ns")));
    g_autoptr(pks_document) document = pks_document_new("", NULL);
    pks_add_rows(document, columns, rows, SIZE_MAX);
    const pks_block *block = document->blocks->len ? &g_array_index(document->blocks, pks_block, 0) : NULL;
    for (guint i = 1; block && has_total && i <= block->columns; i++) {
        pks_cell *cell = &g_array_index(block->cells, pks_cell, block->cells->len - i);
        cell->emphasis = cell->emphasis ?: PKS_GOOD;
    }
    gui_result_table_show(table, block);
}

static GtkWidget *text_new(const char *text, const char *style_class)
{
    GtkWidget *label = gui_wrapping_label_new(text, style_class);
    g_object_set(label, "selectable", TRUE, "can-focus", FALSE, "yalign", 0.0, NULL);
    return label;
}

static GtkWidget *pairs_new(const pks_block *block)
{
    GtkGrid *grid =
        g_object_new(GTK_TYPE_GRID, "column-spacing", 18, "row-spacing", 3, "visible", TRUE, NULL);
    for (guint i = 0; i < block->cells->len; i++) {
        const char *text = pks_block_text(block, i);
        GtkWidget *label = i % 2 ? text_new(text, NULL) : gui_label_new(text, "caption");
        g_object_set(label, "hexpand", i % 2, "yalign", 0.0, NULL);
        gtk_grid_attach(grid, label, (int)i % 2, (int)i / 2, 1, 1);
    }
    return GTK_WIDGET(grid);
}

static GtkWidget *list_new(const pks_block *block)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < block->cells->len; i++) {
        g_autofree char *item = gui_sentence(pks_block_text(block, i));
        g_string_append_printf(text, "%s• %s", i ? "\n" : "", item);
    }
    return text_new(text->str, NULL);
}

static GtkWidget *chart_new(const pks_block *block)
{
    GtkWidget *card = gui_box_new(GTK_ORIENTATION_VERTICAL, 6);
    GuiChartView *view =
        g_object_new(GUI_TYPE_CHART_VIEW, "height-request", CHART_HEIGHT_PX, "visible", TRUE, NULL);
    gui_chart_view_set(view, pks_chart_ref(block->chart));
    gui_set_class(card, "card", true);
    gtk_container_add(GTK_CONTAINER(card), GTK_WIDGET(view));
    if (*pks_block_text(block, 0))
        gtk_container_add(GTK_CONTAINER(card), text_new(pks_block_text(block, 0), "caption"));
    return card;
}

static GtkWidget *block_new(const pks_block *block, const char *title)
{
    const char *text = pks_block_text(block, 0);
    g_autofree char *note = NULL;
    GuiResultTable *table;
    switch (block->kind) {
    case PKS_BLOCK_HEADING:
    case PKS_BLOCK_SUBHEADING:
        return text_new(text, block->kind == PKS_BLOCK_HEADING ? "section-title" : "heading");
    case PKS_BLOCK_TABLE:
        table = gui_result_table_new(title);
        gui_result_table_show(table, block);
        return GTK_WIDGET(table);
    case PKS_BLOCK_CHART:
        return chart_new(block);
    case PKS_BLOCK_LIST:
        return list_new(block);
    case PKS_BLOCK_FIGURES:
    case PKS_BLOCK_FACTS:
        return pairs_new(block);
    case PKS_BLOCK_PREFORMATTED:
        return text_new(text, "bytes");
    default:
        note = gui_sentence(text);
        return text_new(note, block->kind == PKS_BLOCK_NOTE ? "caption" : NULL);
    }
}

/* A section that is named in neither list is a method's own result. */
void gui_report_show(const json_t *report, GtkContainer *findings, GtkContainer *details)
{
    static const char *const background[] = {"More reasons",
                                             "Set-up",
                                             "Streams",
                                             "Performance test",
                                             "Delay",
                                             "Over time",
                                             "Advice to the technician",
                                             "What may hold the tester back",
                                             "To repeat this test",
                                             NULL};
    static const char *const brought_forward[] = {"Header changes", "Outages", "Events", NULL};
    g_autoptr(pks_document) document = pks_acceptance_document(report);
    GtkContainer *section = NULL,
                 *box = NULL; /* the window has its own form of what comes before a heading */
    const char *title = "";
    for (guint i = 0; i < document->blocks->len; i++) {
        const pks_block *block = &g_array_index(document->blocks, pks_block, i);
        if (block->kind == PKS_BLOCK_HEADING || block->kind == PKS_BLOCK_SUBHEADING)
            title = pks_block_text(block, 0);
        if (block->kind == PKS_BLOCK_HEADING)
            box = section = g_strv_contains(background, title) ? details : findings;
        else if (block->kind == PKS_BLOCK_SUBHEADING)
            box = g_strv_contains(brought_forward, title) && i + 1 < document->blocks->len &&
                          block[1].kind == PKS_BLOCK_TABLE
                      ? findings
                      : section;
        if (box)
            gtk_container_add(box, block_new(block, title));
    }
}

void gui_events_show(const json_t *report, GtkContainer *box)
{
    g_autoptr(pks_document) document = pks_document_new("", NULL);
    pks_document_subheading(document, "Events");
    pks_add_rows(document, pks_event_columns, json_object_get(report, "events"), PKS_MAX_TABLE_ROWS);
    for (guint i = 0; document->blocks->len > 1 && i < document->blocks->len; i++)
        gtk_container_add(box, block_new(&g_array_index(document->blocks, pks_block, i), "Events"));
}
