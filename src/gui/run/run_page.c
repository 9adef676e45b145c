#include "run/run_page.h"

#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "plan/report_options.h"
#include "run/port_chooser.h"
#include "run/ports_card.h"
#include "run/results.h"
#include "widgets/card.h"
#include "widgets/choice.h"
#include "widgets/style.h"

struct _GuiRunPage {
    GtkBox parent;
    GtkWidget *column, *cards, *more_options, *more_cards, *purpose, *receiver, *receiver_box,
        *add_port_button;
    GuiPortsCard *ports;
    const gui_context *context;
    unsigned kind; /* that the cards are for */
    bool has_named_ports;
};

G_DEFINE_TYPE(GuiRunPage, gui_run_page, GTK_TYPE_BOX)

static char *get_command(const gui_slot *slot)
{
    return g_strdup(gui_plan_command(gui_document_plan(slot->context->document)));
}

static void set_command(const gui_slot *slot, const char *command)
{
    gui_streams_set_command(slot->context->document, command);
}

static const struct kind {
    const char *command, *label, *purpose;
} kinds[] = {
    {"send", "Send only", "Sends the enabled streams. Nothing is received."},
    {"test", "Acceptance test", "Sends the streams, counts what arrives, and says whether the link passed."},
    {"rfc2544", "RFC 2544",
     "Finds the highest rate without loss at each frame size, then latency, loss and burst length."},
    {"y1564", "Y.1564", "Checks each stream as a service. Give each its committed rate on the Rate page."},
    {"mtu", "Largest frame (MTU)",
     "Finds the largest frame that gets through, and what becomes of larger ones."},
    {"stamp", "Delay and loss (STAMP)", "Samples the path to a router’s STAMP or TWAMP Light reflector."},
    {"rfc6349", "TCP throughput (RFC 6349)",
     "Measures what TCP carries to a host that has pktsmith or an iperf3 server, and what limits it."},
};

static struct kind kind_named(const char *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(kinds[i].command, command) == 0)
            return kinds[i];
    return (struct kind){command, command, NULL};
}

typedef enum {
    PLACE_NONE,
    PLACE_MAIN,
    PLACE_LIMITS,
    PLACE_MORE,
    PLACE_REPORT,
} place;

static bool is_row_of(const pks_option *table, const pks_option *option)
{
    return pks_option_find(table, option->name) == option;
}

/* The run's options, then a method's own, then those of all tests. */
static int rank_of(const pks_option *option)
{
    return is_row_of(pks_run_options, option) ? 0 : is_row_of(pks_test_options, option) ? 2 : 1;
}

static int compare_ranks(const void *one, const void *other)
{
    return rank_of(*(const pks_option *const *)one) - rank_of(*(const pks_option *const *)other);
}

static place place_of(const pks_option *option)
{
    static const char *const elsewhere[] = {"command",   "json",        "json-lines", "quiet", "force",
                                            "save-plan", "stop-on-eof", "pattern",    NULL};
    static const char *const usual[] = {"duration", "count", "rate", "order", "bidirectional", NULL};
    static const char *const files[] = {"report", "csv", NULL};
    static const pks_option head[] = {PKS_HEAD_OPTIONS(0), {0}};
    if (option->kind == PKS_VALUE_PORT || !option->label || g_strv_contains(elsewhere, option->name))
        return PLACE_NONE;
    if (pks_option_find(head, option->name) || g_strv_contains(files, option->name))
        return PLACE_REPORT;
    if (g_str_has_prefix(option->name, "max-") || g_str_has_prefix(option->name, "min-") ||
        g_str_equal(option->name, "percentile"))
        return PLACE_LIMITS;
    bool is_methods_own = rank_of(option) == 1 && !g_str_has_prefix(option->name, "remote-");
    return is_methods_own || g_strv_contains(usual, option->name) ? PLACE_MAIN : PLACE_MORE;
}

/* Named ports have these in their own card. One that is given stays within reach. */
static bool gives_way_to_names(const pks_plan *plan, const pks_option *option)
{
    static const char *const short_forms[] = {"bidirectional", "gateway", "rx-gateway", "tx-address",
                                              "rx-address",    "rx-cpus", NULL};
    return plan->ports->len && g_strv_contains(short_forms, option->name) &&
           !pks_entries_get(plan->options, option->name);
}

static void follow_steering(GuiField *total_rate)
{
    const gui_context *context = gui_field_slot(total_rate)->context;
    gtk_widget_set_sensitive(GTK_WIDGET(total_rate), !gui_runner_is_running(context->runner) ||
                                                         gui_steering_can_set_total_rate(context->steering));
}

static void add_card(GuiRunPage *self, GtkWidget *box, const char *title, place wanted)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    g_autoptr(GPtrArray) options = pks_run_options_for(self->kind);
    g_ptr_array_sort(options, compare_ranks);
    GuiCard *card = NULL;
    for (guint i = 0; i < options->len; i++) {
        if (place_of(options->pdata[i]) != wanted || gives_way_to_names(plan, options->pdata[i]))
            continue;
        card = card ?: gui_card_new(title, NULL, 2);
        const pks_option *option = options->pdata[i];
        GtkWidget *control = gui_card_add_option(card, self->context, &gui_option_binding, option);
        if (g_str_equal(option->name, "rate"))
            g_signal_connect_object(self->context->steering, "changed", G_CALLBACK(follow_steering), control,
                                    G_CONNECT_SWAPPED);
        else
            gui_lock_during_runs(self->context, control);
    }
    if (card)
        gtk_container_add(GTK_CONTAINER(box), GTK_WIDGET(card));
}

static void refresh(GuiRunPage *self)
{
    const pks_plan *plan = gui_document_plan(self->context->document);
    unsigned kind = pks_plan_kind(plan);
    if (kind == self->kind && self->has_named_ports == (plan->ports->len > 0))
        return;
    self->kind = kind;
    self->has_named_ports = plan->ports->len > 0;
    gui_label_set(self->purpose, kind_named(gui_plan_command(plan)).purpose);
    bool has_two_ends = gui_plan_has_streams_and_ports(plan) && !self->has_named_ports;
    gtk_widget_set_visible(self->receiver_box, kind != PKS_FOR_SEND && has_two_ends);
    gtk_widget_set_visible(self->add_port_button, has_two_ends);

    gui_remove_children(self->cards);
    gui_remove_children(self->more_cards);
    add_card(self, self->cards, gui_plan_keeps_rates(plan) ? "All Streams" : "Method", PLACE_MAIN);
    add_card(self, self->cards, "Limits to Pass", PLACE_LIMITS);
    add_card(self, self->more_cards, "Host and Path", PLACE_MORE);
    add_card(self, self->more_cards, "Report", PLACE_REPORT);
}

static GtkWidget *kind_card(GuiRunPage *self)
{
    static const gui_binding command_binding = {.get = get_command, .set = set_command};
    g_auto(GStrv) commands = g_strsplit(pks_run_option_find("command")->value_hint, "|", -1);
    g_autofree const char **labels = g_new(const char *, g_strv_length(commands));
    for (size_t i = 0; commands[i]; i++)
        labels[i] = kind_named(commands[i]).label;
    GuiCard *card = gui_card_new("Run", NULL, 1);
    self->purpose = gui_wrapping_label_new(NULL, "caption");
    gui_slot slot = {self->context, &command_binding, "command"};
    gui_card_add(card, gui_choice_new(slot, "Kind of run", (const char *const *)commands, labels, "send"), 1);
    gui_card_add(card, self->purpose, 1);
    self->receiver_box = gui_port_box_new((gui_slot){self->context, &gui_option_binding, "rx"},
                                          "Receiving port", &self->receiver);
    gui_card_add(card, self->receiver_box, 1);
    self->add_port_button = gui_add_port_button_new(self->context);
    gui_card_add_action(card, self->add_port_button);
    return GTK_WIDGET(card);
}

GtkWidget *gui_run_page_open_question(GuiRunPage *self)
{
    bool lacks_receiver =
        gtk_widget_get_visible(self->receiver_box) && !gui_document_option(self->context->document, "rx");
    return lacks_receiver ? self->receiver : gui_ports_card_open_question(self->ports);
}

static void gui_run_page_class_init(GuiRunPageClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/run_page.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, column);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, cards);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, more_cards);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, more_options);
}

static void gui_run_page_init(GuiRunPage *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}

GuiRunPage *gui_run_page_new(const gui_context *context)
{
    GuiRunPage *self = g_object_new(GUI_TYPE_RUN_PAGE, NULL);
    self->context = context;
    GtkWidget *first = kind_card(self);
    gtk_container_add_with_properties(GTK_CONTAINER(self->column), first, "position", 0, NULL);
    self->ports = gui_ports_card_new(context);
    gtk_container_add_with_properties(GTK_CONTAINER(self->column), GTK_WIDGET(self->ports), "position", 1,
                                      NULL);
    /* As the only control that a run leaves free, it would draw the focus and scroll the page to its end. */
    g_object_bind_property(first, "sensitive", self->more_options, "can-focus", G_BINDING_DEFAULT);
    gui_lock_during_runs(context, first);
    gui_lock_during_runs(context, self->ports);
    gtk_box_pack_start(GTK_BOX(self), gui_results_new(context), TRUE, TRUE, 0);
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    return self;
}
