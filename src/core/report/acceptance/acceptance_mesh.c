/* A run on named ports: its matrices, and the copies of a pattern folded into one row. */
#include <math.h>

#include "report/acceptance/acceptance_sections.h"
#include "report/ports.h"

enum {
    MAX_UNFOLDED_COPIES = 12, /* a mesh of four */
    MAX_FAILED_ROWS = 8,
};

/* The name of the stream that a row is a copy of; NULL if it is none. */
static char *original_of(const json_t *row)
{
    const char *name = pks_json_get_text(row, "name");
    g_autofree char *suffix =
        g_strdup_printf(":%s>%s", pks_json_get_text(row, "from"), pks_json_get_text(row, "to"));
    return g_str_has_suffix(name, suffix) ? g_strndup(name, strlen(name) - strlen(suffix)) : NULL;
}

bool pks_report_has_many_copies(const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams");
    size_t copies = 0;
    for (size_t i = 0; i < json_array_size(streams) && copies <= MAX_UNFOLDED_COPIES; i++) {
        g_autofree char *original = original_of(json_array_get(streams, i));
        copies += original != NULL;
    }
    return copies > MAX_UNFOLDED_COPIES;
}

/* Counts and rates add up, and times do not. */
static void fold_figure(json_t *into, const char *key, json_t *value, bool is_time)
{
    json_t *known = json_object_get(into, key);
    double first = json_number_value(known), second = json_number_value(value);
    if (!json_is_number(value))
        return;
    if (json_is_number(known) && !is_time)
        json_object_set_new(into, key, pks_json_rate(first + second));
    else if (!json_is_number(known) || (g_str_equal(key, "min") ? second < first : second > first))
        json_object_set(into, key, value);
}

static void fold_figures(json_t *sum, const json_t *row, const char *group)
{
    json_t *figures = json_object_get(row, group), *value;
    const char *key;
    if (json_is_object(figures) && !json_object_get(sum, group))
        json_object_set_new(sum, group, json_object());
    json_object_foreach(figures, key, value) fold_figure(
        json_object_get(sum, group), key, value,
        g_str_has_suffix(key, "_ns") || g_str_has_suffix(group, "_ns") || g_str_equal(group, "seconds"));
}

static void fold_text(json_t *into, const json_t *from, const char *key)
{
    if (json_object_get(into, key) && !json_equal(json_object_get(into, key), json_object_get(from, key)))
        json_object_set_new(into, key, json_string("various"));
}

static void fold_change(json_t *changes, const json_t *change)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        json_t *known = json_array_get(changes, i);
        if (json_equal(json_object_get(known, "field"), json_object_get(change, "field")) &&
            json_equal(json_object_get(known, "allowed"), json_object_get(change, "allowed"))) {
            fold_text(known, change, "sent");
            fold_text(known, change, "received");
            fold_figure(known, "frames", json_object_get(change, "frames"), false);
            return;
        }
    }
    json_array_append_new(changes, json_deep_copy(change));
}

static void fold_copy(json_t *sum, const json_t *row)
{
    static const char *const groups[] = {"asked",   "tx",         "rx",        "limits",
                                         "seconds", "latency_ns", "jitter_ns", "pdv_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        fold_figures(sum, row, groups[i]);
    fold_figure(sum, "outage_count", json_object_get(row, "outage_count"), false);
    fold_text(json_object_get(sum, "frame"), json_object_get(row, "frame"), "size");
    const json_t *changes = json_object_get(row, "changes");
    for (size_t i = 0; i < json_array_size(changes); i++)
        fold_change(json_object_get(sum, "changes"), json_array_get(changes, i));
    if (!g_str_equal(pks_json_get_text(sum, "verdict"), "fail") &&
        !g_str_equal(pks_json_get_text(row, "verdict"), "pass"))
        json_object_set(sum, "verdict", json_object_get(row, "verdict"));
    size_t copies = pks_json_get_count(sum, "copies") + 1;
    json_object_set_new(sum, "copies", pks_json_count(copies));
    json_object_set_new(sum, "way", json_sprintf("all %zu", copies));
}

/* An unfinished run has no verdicts. */
static bool has_failed(const json_t *row)
{
    const json_t *rx = json_object_get(row, "rx");
    const char *verdict = pks_json_get_text(row, "verdict");
    return g_str_equal(verdict, "fail") ||
           (!g_str_equal(verdict, "pass") &&
            (pks_json_get_count(rx, "lost") || pks_json_get_count(rx, "misdelivered")));
}

json_t *pks_folded_stream_rows(const json_t *report)
{
    json_auto_t *all = pks_stream_rows(report), *sums = json_object();
    if (!pks_report_has_many_copies(report))
        return json_incref(all);
    json_t *rows = json_array();
    for (size_t i = 0, failed = 0; i < json_array_size(all); i++) {
        json_t *row = json_array_get(all, i);
        g_autofree char *original = original_of(row);
        if (!original) {
            json_array_append(rows, row);
            continue;
        }
        if (failed < MAX_FAILED_ROWS && has_failed(row))
            json_array_insert(rows, failed++, row);
        if (!json_object_get(sums, original)) {
            json_t *sum =
                json_pack("{s:s, s:O*, s:o*, s:o*}", "name", original, "verdict",
                          json_object_get(row, "verdict"), "frame", json_copy(json_object_get(row, "frame")),
                          "changes", json_object_get(row, "changes") ? json_array() : NULL);
            json_object_set_new(sums, original, sum);
            json_array_append(rows, sum);
        }
        fold_copy(json_object_get(sums, original), row);
    }
    return rows;
}

typedef struct {
    const char *title, *path; /* in a pair */
    double unit;              /* 0: a count */
} matrix;

/* The unit is in the title, which leaves room for more ports. */
static char *pair_text(const json_t *pair, const void *context)
{
    const matrix *of = context;
    const json_t *value = pks_json_at(pair, of->path);
    if (!pks_json_get_count(pair, "sent") && json_number_value(value) == 0)
        return g_strdup("-");
    if (of->unit == 0 || !value)
        return pks_cell_text(value, PKS_CELL_COUNT);
    double figure = json_number_value(value) / of->unit;
    return g_strdup_printf("%.*f", figure >= 1000 ? 0 : figure >= 100 ? 1 : figure >= 10 ? 2 : 3, figure);
}

static void add_matrix(pks_document *document, const json_t *report, matrix of, pks_emphasis emphasis)
{
    g_autoptr(GPtrArray) rows = pks_matrix_cells(report, pair_text, &of);
    if (of.title)
        pks_document_subheading(document, of.title);
    char **names = rows->pdata[0];
    for (char **name = names + 1; *name; name++) {
        g_autofree char *plain = *name;
        *name = g_strconcat(">", plain, NULL);
    }
    pks_document_table(document, (const char *const *)names);
    pks_document_keep_table_whole(document);
    for (guint i = 1; i < rows->len; i++)
        for (char **row = rows->pdata[i], **cell = row; *cell; cell++)
            pks_document_cell(document, cell > row && strpbrk(*cell, "123456789") ? emphasis : PKS_PLAIN,
                              *cell);
}

static double greatest(const json_t *pairs, const char *path)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++)
        most = fmax(most, json_number_value(pks_json_at(json_array_get(pairs, i), path)));
    return most;
}

/* The report's ports and pairs, each pair with the latency of its worst stream. */
static json_t *with_latency(const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams");
    json_auto_t *worst = json_object();
    json_t *pairs = json_deep_copy(json_object_get(report, "matrix"));
    for (size_t i = 0; i < json_array_size(streams); i++) {
        json_t *stream = json_array_get(streams, i);
        g_autofree char *way = pks_direction_text(stream);
        fold_figure(worst, way, json_object_get(json_object_get(stream, "latency_ns"), "p99"), true);
    }
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        json_t *pair = json_array_get(pairs, i);
        json_object_set(pair, "direction", json_object_get(pair, "from"));
        g_autofree char *way = pks_direction_text(pair);
        json_object_set(pair, "latency_ns", json_object_get(worst, way));
    }
    return json_pack("{s:O*, s:o}", "ports", json_object_get(report, "ports"), "matrix", pairs);
}

/* What the folded rows no longer show. */
static void add_rates_and_latency(pks_document *document, const json_t *report)
{
    json_auto_t *whole = with_latency(report);
    const json_t *pairs = json_object_get(whole, "matrix");
    bool is_fast = greatest(pairs, "rx.wire_bps") >= 1e10, is_slow = greatest(pairs, "latency_ns") >= 1e7;
    add_matrix(document, whole,
               (matrix){is_fast ? "Wire rate received, in Gbit/s" : "Wire rate received, in Mbit/s",
                        "rx.wire_bps", is_fast ? 1e9 : 1e6},
               PKS_PLAIN);
    if (greatest(pairs, "latency_ns") > 0)
        add_matrix(document, whole,
                   (matrix){is_slow ? "Latency, 99%, in ms" : "Latency, 99%, in us", "latency_ns",
                            is_slow ? 1e6 : 1e3},
                   PKS_PLAIN);
}

void pks_add_matrices(pks_document *document, const json_t *report)
{
    const json_t *pairs = json_object_get(report, "matrix"), *rx = json_object_get(report, "rx");
    if (json_array_size(pairs) == 0)
        return;
    bool has_passed = g_str_equal(pks_json_get_text(report, "verdict"), "pass");
    bool are_outages = pks_json_get_count(rx, "lost") &&
                       pks_json_get_count(rx, "lost") == pks_json_get_count(rx, "lost_in_allowed_outages");
    const matrix faults[] = {{are_outages ? "Frames lost in allowed outages" : "Frames lost", "rx.lost", 0},
                             {"Frames corrupted", "rx.corrupted", 0},
                             {"Frames altered", "rx.altered", 0},
                             {"Frames misdelivered", "rx.misdelivered", 0}};
    pks_document_heading(document, "Frames received, by port");
    add_matrix(document, report, (matrix){NULL, "rx.frames", 0}, PKS_PLAIN);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        if (greatest(pairs, faults[i].path) > 0)
            add_matrix(document, report, faults[i],
                       has_passed || (i == 0 && are_outages) ? PKS_PLAIN : PKS_BAD);
    if (pks_report_has_many_copies(report))
        add_rates_and_latency(document, report);
}
