/* The run over time: charts, errored seconds, outages and events. */
#include "report/acceptance/acceptance_charts.h"
#include "report/acceptance/acceptance_sections.h"

static const pks_column second_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "way", PKS_CELL_TEXT},
    {"Seconds", "seconds.total", PKS_CELL_COUNT},
    {"Errored", "seconds.errored", PKS_CELL_FAULTS},
    {"Severely errored", "seconds.severely_errored", PKS_CELL_FAULTS},
    {"Unavailable", "seconds.unavailable", PKS_CELL_FAULTS},
    {0},
};

static void add_log(pks_document *document, const char *title, const pks_column *columns, const json_t *rows)
{
    if (!json_is_array(rows))
        return;
    pks_document_subheading(document, title);
    if (json_array_size(rows) == 0)
        pks_document_paragraph(document, "None.");
    pks_add_rows(document, columns, rows, PKS_MAX_TABLE_ROWS);
}

void pks_add_timeline(pks_document *document, const json_t *report)
{
    json_auto_t *streams = pks_folded_stream_rows(report);
    const json_t *outages = json_object_get(report, "outages"), *events = json_object_get(report, "events");
    if (json_array_size(json_object_get(report, "intervals")) + json_array_size(outages) +
            json_array_size(events) ==
        0)
        return;
    pks_document_heading(document, "Over time");
    pks_chart_rate_and_loss(document, report);
    pks_chart_delays_over_time(document, report);
    if (pks_column_is_used(&(pks_column){.path = "seconds"}, streams)) {
        add_log(document, "Errored seconds", second_columns, streams);
        pks_document_note(
            document,
            "A second is errored if a frame was lost, corrupted or altered in it, and severely "
            "errored if over half were. Ten of those in a row begin unavailable time (ITU-T Y.1563).");
    }
    add_log(document, "Outages", pks_outage_columns, outages);
    add_log(document, "Events", pks_event_columns, events);
}
