#include "run/run_page.h"
#include "plan/report_options.h"

#include "model/plan_ports.h"
#include "run/port_chooser.h"
#include "run/results.h"
#include "widgets/card.h"
#include "widgets/choice.h"
#include "widgets/style.h"

struct _GuiRunPage {
    GtkBox parent;
    GtkWidget *column, *cards, *more_cards, *purpose, *receiver, *receiver_box;
    GtkScrolledWindow *scroller;
    const gui_context *context;
    unsigned kind; /* that the cards are for */
};

G_DEFINE_TYPE(GuiRunPage, gui_run_page, GTK_TYPE_BOX)

static char *get_command(const gui_slot *slot)
{
    return g_strdup(gui_plan_command(gui_document_plan(slot->context->document)));
}

static void set_command(const gui_slot *slot, const char *command)
{
    gui_plan_set_command(gui_document_begin(slot->context->document, NULL), command);
    gui_document_end(slot->context->document);
}

static const char *purpose_of(unsigned kind)
{
    switch (kind) {
    case PKS_FOR_TEST:
        return "Sends the streams, counts what arrives, and says whether the link passed.";
    case PKS_FOR_RFC2544:
        return "Finds the highest rate without loss at each frame size, then latency, loss and burst length.";
    case PKS_FOR_Y1564:
        return "Checks each stream as a service. Give each its committed rate on the Rate page.";
    default:
        return "Sends the enabled streams. Nothing is received.";
    }
}

typedef enum {
    PLACE_NONE,
    PLACE_MAIN,
    PLACE_LIMITS,
    PLACE_MORE,
    PLACE_REPORT,
} place;

static place place_of(const pks_option *option, const pks_option *table)
{
    static const char *const elsewhere[] = {"command", "json",      "json-lines",  "quiet",
                                            "force",   "save-plan", "stop-on-eof", NULL};
    static const char *const usual[] = {"duration", "count", "rate", "order", "bidirectional", NULL};
    static const char *const files[] = {"report", "csv", NULL};
    static const pks_option head[] = {PKS_HEAD_OPTIONS(0), {0}};
    if (option->kind == PKS_VALUE_PORT || !option->label || g_strv_contains(elsewhere, option->name))
        return PLACE_NONE;
    if (pks_option_find(head, option->name) || g_strv_contains(files, option->name))
        return PLACE_REPORT;
    if (table == pks_standard_options || g_strv_contains(usual, option->name))
        return PLACE_MAIN;
    return g_str_has_prefix(option->name, "max-") || g_str_equal(option->name, "percentile") ? PLACE_LIMITS
                                                                                             : PLACE_MORE;
}

static void add_card(GuiRunPage *self, GtkWidget *box, const char *title, place wanted)
{
    static const pks_option *const tables[] = {pks_run_options, pks_standard_options, pks_test_options};
    const pks_plan *plan = gui_document_plan(self->context->document);
    GuiCard *card = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const pks_option *option = tables[i]; option->name; option++) {
            if (!(option->commands & self->kind) || place_of(option, tables[i]) != wanted ||
                pks_plan_option(plan, option->name) != option)
                continue;
            card = card ?: gui_card_new(title, NULL, 2);
            gui_card_add_option(card, self->context, &gui_option_binding, option);
        }
    }
    if (card)
        gtk_container_add(GTK_CONTAINER(box), GTK_WIDGET(card));
}

static void refresh(GuiRunPage *self)
{
    unsigned kind = pks_plan_kind(gui_document_plan(self->context->document));
    if (kind == self->kind)
        return;
    self->kind = kind;
    gui_label_set(self->purpose, purpose_of(kind));
    gtk_widget_set_visible(self->receiver_box, kind != PKS_FOR_SEND);
    gui_remove_children(self->cards);
    gui_remove_children(self->more_cards);
    add_card(self, self->cards, kind & (PKS_FOR_SEND | PKS_FOR_TEST) ? "All Streams" : "Trials", PLACE_MAIN);
    add_card(self, self->cards, "Limits to Pass", PLACE_LIMITS);
    add_card(self, self->more_cards, "Host and Path", PLACE_MORE);
    add_card(self, self->more_cards, "Report", PLACE_REPORT);
}

static GtkWidget *kind_card(GuiRunPage *self)
{
    static const gui_binding command_binding = {.get = get_command, .set = set_command};
    static const char *const commands[] = {"send", "test", "rfc2544", "y1564", NULL};
    static const char *const labels[] = {"Send only", "Acceptance test", "RFC 2544", "Y.1564"};
    GuiCard *card = gui_card_new("Run", NULL, 1);
    self->purpose = gui_wrapping_label_new(NULL, "caption");
    self->receiver = gui_port_chooser_new(self->context, true);
    self->receiver_box = gui_box_new(GTK_ORIENTATION_VERTICAL, 2);
    gtk_container_add(GTK_CONTAINER(self->receiver_box), gui_label_new("Receiving port", "caption"));
    gtk_container_add(GTK_CONTAINER(self->receiver_box), self->receiver);
    gui_slot slot = {self->context, &command_binding, "command"};
    gui_card_add(card, gui_choice_new(slot, "Kind of run", commands, labels, "send"), 1);
    gui_card_add(card, self->purpose, 1);
    gui_card_add(card, self->receiver_box, 1);
    return GTK_WIDGET(card);
}

void gui_run_page_ask_for_receiver(GuiRunPage *self)
{
    gtk_adjustment_set_value(gtk_scrolled_window_get_vadjustment(self->scroller), 0);
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->receiver), TRUE);
}

static void gui_run_page_class_init(GuiRunPageClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/run_page.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, column);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, cards);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, more_cards);
    gtk_widget_class_bind_template_child(widget_class, GuiRunPage, scroller);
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
    gtk_box_pack_start(GTK_BOX(self), gui_results_new(context), TRUE, TRUE, 0);
    g_signal_connect_object(context->document, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    return self;
}
