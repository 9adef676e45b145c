#include "run/results.h"

#include "model/declarations.h"
#include "model/plan_ports.h"
#include "model/wording.h"
#include "report/acceptance/acceptance_tables.h"
#include "run/report_view.h"
#include "tools/doctor.h"
#include "widgets/chart_view.h"
#include "widgets/style.h"

enum {
    MAX_CHARTED_STREAMS = 6,
    MAX_NOTES = 6,
};

struct _GuiResults {
    GtkStack parent;
    GtkWidget *banner, *icon, *spinner, *title, *detail, *notes, *progress, *report_button, *figures,
        *findings, *chart_card, *details, *details_fold, *remedies, *expect_button, *doctor_button;
    GuiChartView *chart_view;
    GuiResultTable *counters;
    const gui_context *context;

    bool has_begun;
    double last_interval_s, expected_s;
    pks_chart *chart; /* the view's */
    pks_series *sent, *received, *streams[MAX_CHARTED_STREAMS];
};

G_DEFINE_TYPE(GuiResults, gui_results, GTK_TYPE_STACK)

/* With no tone, the run is still going. */
static void show_state(GuiResults *self, const char *tone, const char *title, const char *detail)
{
    static const char *const tones[][2] = {
        {"good", "emblem-ok-symbolic"},
        {"bad", "dialog-error-symbolic"},
        {"unsure", "dialog-warning-symbolic"},
        {"plain", "media-playback-stop-symbolic"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tones); i++) {
        bool is_this = g_strcmp0(tone, tones[i][0]) == 0;
        gui_set_class(self->banner, tones[i][0], is_this);
        if (is_this)
            g_object_set(self->icon, "icon-name", tones[i][1], NULL);
    }
    gtk_widget_set_visible(self->icon, tone != NULL);
    gtk_widget_set_visible(self->spinner, !tone);
    gui_label_set(self->title, title);
    gui_label_show(self->detail, detail);
}

static void on_started(GuiResults *self)
{
    self->chart = pks_chart_new(pks_plan_kind(gui_runner_plan(self->context->runner)) == PKS_FOR_RFC6349
                                    ? "TCP throughput"
                                    : "Wire rate",
                                (pks_axis){.unit = PKS_UNIT_NS}, (pks_axis){.unit = PKS_UNIT_BPS});
    self->sent = self->received = NULL;
    self->has_begun = false;
    self->expected_s = 0;
    self->last_interval_s = 0;
    memset(self->streams, 0, sizeof self->streams);
    gui_chart_view_set(self->chart_view, self->chart);
    gui_counters_show(self->counters, NULL);
    gui_remove_children(self->findings);
    gui_remove_children(self->details);
    gtk_widget_hide(self->findings);
    gtk_widget_hide(self->details_fold);
    gtk_widget_hide(self->remedies);
    gtk_widget_show(self->chart_card);
    show_state(self, NULL, "Starting…", NULL);
    gtk_widget_hide(self->notes);
    gtk_widget_hide(self->progress);
    gtk_widget_hide(self->report_button);
    gtk_widget_hide(self->figures);
    gtk_stack_set_visible_child_name(GTK_STACK(self), "run");
}

static void plot(GuiResults *self, pks_series **series, const char *name, double time_s, double wire_bps)
{
    if (!*series)
        *series = pks_chart_add_series(self->chart, PKS_SERIES_LINE, name, PKS_TONE_AUTO);
    pks_series_add(*series, time_s * 1e9, wire_bps);
}

static void plot_interval(GuiResults *self, const json_t *interval, double time_s)
{
    /* The sliver that ends a run holds a few frames at most, whose rate would be a spike or a hole. */
    double interval_s = pks_json_get_number(interval, "interval_s");
    bool is_sliver = interval_s < self->last_interval_s / 2;
    self->last_interval_s = interval_s;
    if (is_sliver)
        return;
    const json_t *transfers = json_object_get(interval, "tcp");
    for (size_t i = 0; i < json_array_size(transfers); i++) {
        const json_t *transfer = json_array_get(transfers, i);
        bool is_forward = g_str_equal(pks_json_get_text(transfer, "direction"), "forward");
        plot(self, is_forward ? &self->sent : &self->received, is_forward ? "Forward" : "Reverse", time_s,
             pks_json_get_number(transfer, "bps"));
    }
    if (!transfers)
        plot(self, &self->sent, "Sent", time_s, gui_json_number(interval, "tx", "wire_bps"));
    if (json_object_get(interval, "rx"))
        plot(self, &self->received, "Received", time_s, gui_json_number(interval, "rx", "wire_bps"));
    const json_t *streams = json_object_get(interval, "streams");
    size_t count = json_array_size(streams);
    for (size_t i = 0; !self->received && count > 1 && count <= MAX_CHARTED_STREAMS && i < count; i++) {
        const json_t *stream = json_array_get(streams, i);
        plot(self, &self->streams[i], pks_json_get_text(stream, "name"), time_s,
             gui_json_number(stream, "tx", "wire_bps"));
    }
    gtk_widget_queue_draw(GTK_WIDGET(self->chart_view));
}

static void show_going(GuiResults *self, const char *detail)
{
    const pks_plan *plan = gui_runner_plan(self->context->runner);
    const char *tx_port = gui_stream_tx_port(plan, NULL), *rx_port = gui_stream_rx_port(plan, NULL);
    bool is_test = pks_plan_kind(plan) != PKS_FOR_SEND;
    g_autofree char *title =
        !gui_plan_has_streams_and_ports(plan)
            ? g_strdup_printf("Testing the Path to %s", pks_plan_text(plan, "to"))
        : plan->ports->len > 1
            ? g_strdup_printf("%s %u Ports", is_test ? "Testing" : "Sending on", plan->ports->len)
        : is_test ? g_strdup_printf("Testing %s to %s", tx_port, rx_port ?: tx_port)
                  : g_strdup_printf("Sending on %s", tx_port);
    self->has_begun = true;
    show_state(self, NULL, title, detail);
    gtk_widget_show(self->figures);
}

/* A method's searches may end early, so its own estimate is nearer than the pace so far. */
static void show_progress(GuiResults *self, const json_t *interval, double time_s)
{
    double done = pks_json_get_number(interval, "progress");
    double left_s = (1 - done) * (self->expected_s > 0 ? self->expected_s : done > 0 ? time_s / done : 0);
    g_autofree char *left = g_strdup_printf("About %s left", gui_format_time_left(left_s).text);
    gtk_widget_set_visible(self->progress, json_object_get(interval, "progress") != NULL);
    g_object_set(self->progress, "fraction", CLAMP(done, 0, 1), "text", left, "show-text", left_s >= 1, NULL);
    atk_object_set_description(gtk_widget_get_accessible(self->progress), left_s >= 1 ? left : "");
}

static char *describe_interval(const json_t *interval, double time_s)
{
    const json_t *transfers = json_object_get(interval, "tcp");
    const char *phase = pks_json_get_text(interval, "phase");
    GString *text = g_string_new(NULL);
    if (*phase)
        g_string_printf(text, "%s · ", phase);
    for (size_t i = 0; i < json_array_size(transfers); i++)
        g_string_append_printf(text, "%s · ",
                               pks_format_bps(pks_json_get_number(json_array_get(transfers, i), "bps")).text);
    if (!transfers)
        g_string_append_printf(text, "%s · %s · ",
                               pks_format_bps(gui_json_number(interval, "tx", "wire_bps")).text,
                               pks_format_pps(gui_json_number(interval, "tx", "pps")).text);
    return g_string_free(g_string_append(text, pks_format_duration(time_s * 1e9).text), FALSE);
}

static void show_interval(GuiResults *self, const json_t *interval)
{
    double time_s = pks_json_get_number(interval, "elapsed_s");
    g_autofree char *detail = describe_interval(interval, time_s);
    show_going(self, detail);
    show_progress(self, interval, time_s);
    plot_interval(self, interval, time_s);
    gui_counters_show(self->counters, json_object_get(interval, "so_far"));
}

static void on_line(GuiResults *self, const json_t *line)
{
    const char *type = pks_json_get_text(line, "type");
    double asked_bps = gui_json_number(line, "asked", "wire_bps");
    if (g_str_equal(type, "interval"))
        show_interval(self, line);
    if (!g_str_equal(type, "start"))
        return;
    self->expected_s = pks_json_get_number(line, "expected_s");
    show_going(self, NULL);
    if (asked_bps > 0)
        pks_chart_add_limit(self->chart, "Asked at the start", asked_bps);
}

/* A method tells the outcome of each trial, and when to reset the device. */
static void on_news(GuiResults *self, const char *line)
{
    g_autofree char *sentence = gui_sentence(line);
    if (!gui_plan_keeps_rates(gui_runner_plan(self->context->runner)))
        gui_label_show(self->notes, sentence);
}

static void add_notes(GString *notes, const json_t *texts)
{
    for (size_t i = 0; i < MIN(json_array_size(texts), MAX_NOTES); i++) {
        g_autofree char *sentence = gui_sentence(json_string_value(json_array_get(texts, i)) ?: "");
        g_string_append_printf(notes, "%s• %s", notes->len ? "\n" : "", sentence);
    }
    if (json_array_size(texts) > MAX_NOTES)
        g_string_append_printf(notes, "\nThe report has %zu more", json_array_size(texts) - MAX_NOTES);
}

static char *summarise(const json_t *report)
{
    if (g_str_equal(pks_json_get_text(report, "verdict"), "pass")) {
        g_autofree char *grounds = pks_pass_summary(report);
        return gui_sentence(grounds);
    }
    /* The totals of a standard test mix trials that were meant to lose frames. */
    if (!json_array_size(json_object_get(report, "streams")) || json_object_get(report, "services"))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Sent %s frames in %s, at %s",
                    pks_format_count((uint64_t)gui_json_number(report, "tx", "frames")).text,
                    pks_format_duration(pks_json_get_number(report, "duration_s") * 1e9).text,
                    pks_format_bps(gui_json_number(report, "tx", "wire_bps")).text);
    if (json_object_get(report, "rx"))
        g_string_append_printf(text, "; lost %s",
                               pks_format_count((uint64_t)gui_json_number(report, "rx", "lost")).text);
    return g_string_free(text, FALSE);
}

static void show_outcome(GuiResults *self, const json_t *report)
{
    const char *verdict = pks_json_get_text(report, "verdict");
    g_autofree char *summary = summarise(report);
    bool was_stopped = gui_runner_was_stopped(self->context->runner);
    if (g_str_equal(verdict, "pass"))
        show_state(self, "good",
                   g_str_equal(pks_verdict_headline(report), "PASS") ? "The Link Passed" : "Measured",
                   summary);
    else if (g_str_equal(verdict, "fail"))
        show_state(self, "bad", "The Link Failed", summary);
    else if (*verdict)
        show_state(self, "unsure", "Inconclusive", summary);
    else if (json_is_false(json_object_get(report, "rate_reached")))
        show_state(self, "unsure", was_stopped ? "Stopped, Short of the Rate" : "Finished, Short of the Rate",
                   summary);
    else if (was_stopped)
        show_state(self, "plain", "Stopped", summary);
    else
        show_state(self, "good", "Finished", summary);
}

static void show_report(GuiResults *self, const json_t *report)
{
    bool is_test = json_object_get(report, "verdict");
    gui_counters_show(self->counters, report);
    if (is_test)
        gui_report_show(report, GTK_CONTAINER(self->findings), GTK_CONTAINER(self->details));
    else
        gui_events_show(report, GTK_CONTAINER(self->findings));
    g_autoptr(GList) findings = gtk_container_get_children(GTK_CONTAINER(self->findings));
    gtk_widget_set_visible(self->findings, findings != NULL);
    gtk_widget_set_visible(self->details_fold, is_test);
    gtk_widget_set_visible(self->chart_card, self->has_begun);
    gtk_widget_show(self->figures);
}

static void expect_changes(GuiResults *self)
{
    GuiDocument *document = self->context->document;
    gui_declarations_apply(gui_runner_report(self->context->runner), gui_document_begin(document, NULL));
    gui_document_end(document);
    gtk_widget_hide(self->expect_button);
    gui_toast_say(self->context->toast,
                  "They are under “Expected on Arrival”, on the Frame page. Start again to test with them");
}

/* On the port that the verdict names, which may be a receiving one. */
static void show_doctor(GuiResults *self)
{
    const char *named = strstr(gtk_label_get_text(GTK_LABEL(self->notes)), "“Doctor” on ");
    named = named ? named + strlen("“Doctor” on ") : NULL;
    g_autofree char *port = named ? g_strndup(named, strcspn(named, " ,;\n")) : NULL;
    gui_doctor_show(self->context, port);
}

static void offer_remedies(GuiResults *self, const json_t *report, const char *notes)
{
    g_autoptr(pks_plan) trial = pks_plan_copy(gui_document_plan(self->context->document));
    bool has_changes = gui_declarations_apply(report, trial) > 0;
    bool is_tester_short =
        strstr(notes, "“Doctor”") || json_is_false(json_object_get(report, "rate_reached"));
    gtk_widget_set_visible(self->expect_button, has_changes);
    gtk_widget_set_visible(self->doctor_button, is_tester_short);
    gtk_widget_set_visible(self->remedies, has_changes || is_tester_short);
}

static void on_finished(GuiResults *self, const GError *error)
{
    const json_t *report = gui_runner_report(self->context->runner);
    g_autofree char *reason = error ? gui_sentence(error->message) : NULL;
    if (g_error_matches(error, PKS_ERROR, PKS_ERROR_GUARD))
        show_state(self, "plain", "Not Started", "This port holds the default route");
    else if (error)
        show_state(self, "bad", report || self->has_begun ? "The Run Broke Off" : "Could Not Start", reason);
    else
        show_outcome(self, report);

    g_autoptr(GString) notes = g_string_new(NULL);
    add_notes(notes, json_object_get(report, "reasons"));
    add_notes(notes, json_object_get(report, "warnings"));
    gui_label_show(self->notes, notes->str);
    gtk_widget_hide(self->progress);
    gtk_widget_set_visible(self->report_button, report != NULL);
    if (report)
        show_report(self, report);
    offer_remedies(self, report, notes->str);
}

static void on_reset(GuiResults *self)
{
    gui_runner_forget(self->context->runner);
    gtk_stack_set_visible_child_name(GTK_STACK(self), "empty");
}

static void gui_results_class_init(GuiResultsClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);

    g_type_ensure(GUI_TYPE_CHART_VIEW);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/results.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiResults, banner);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, icon);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, spinner);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, title);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, detail);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, notes);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, progress);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, report_button);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, figures);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, chart_view);
    gtk_widget_class_bind_template_child(widget_class, GuiResults, findings);
}

static void gui_results_init(GuiResults *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
    self->counters = gui_result_table_new("Counters");
    self->chart_card = gtk_widget_get_parent(GTK_WIDGET(self->chart_view));
    self->details = gui_box_new(GTK_ORIENTATION_VERTICAL, 8);
    self->details_fold = g_object_new(GTK_TYPE_EXPANDER, "label", "Full Report", "label-fill", TRUE, "child",
                                      self->details, NULL);
    g_object_bind_property(self->details_fold, "expanded", self->details, "visible", G_BINDING_SYNC_CREATE);
    gtk_container_add(GTK_CONTAINER(self->figures), GTK_WIDGET(self->counters));
    gtk_container_add(GTK_CONTAINER(self->figures), self->details_fold);
    self->expect_button = gui_button_new("Expect These Changes", NULL);
    self->doctor_button = gui_button_new("Doctor…", NULL);
    g_signal_connect_swapped(self->doctor_button, "clicked", G_CALLBACK(show_doctor), self);
    self->remedies = g_object_new(GTK_TYPE_BOX, "spacing", 6, "child", self->expect_button, "child",
                                  self->doctor_button, NULL);
    g_signal_connect_swapped(self->expect_button, "clicked", G_CALLBACK(expect_changes), self);
    gtk_container_add(GTK_CONTAINER(self->banner), self->remedies);
    GtkWidget *empty =
        gui_placeholder_new("network-transmit-receive-symbolic", "No Run Yet",
                            "Rates, counters and any verdict appear here once you press Start.", NULL, NULL);
    gtk_stack_add_named(GTK_STACK(self), empty, "empty");
    gtk_stack_set_visible_child(GTK_STACK(self), empty);
}

GtkWidget *gui_results_new(const gui_context *context)
{
    GuiResults *self = g_object_new(GUI_TYPE_RESULTS, NULL);
    self->context = context;
    g_signal_connect_object(context->document, "reset", G_CALLBACK(on_reset), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->runner, "started", G_CALLBACK(on_started), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->runner, "news", G_CALLBACK(on_news), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->runner, "line", G_CALLBACK(on_line), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(context->runner, "finished", G_CALLBACK(on_finished), self, G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
