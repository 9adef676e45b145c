#include "streams/rate_page.h"

#include "builder/frame_page.h"
#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "model/wording.h"
#include "streams/pace.h"
#include "widgets/card.h"
#include "widgets/menu.h"
#include "widgets/style.h"

struct _GuiRatePage {
    GtkBox parent;
    GtkWidget *outlook, *left, *right;
    GtkWidget *rate_card, *replay_card, *test_card, *service_card, *ports_card;
    GtkWidget *ramp_card, *amount_card, *burst_card;
    const gui_context *context;
    GHashTable *placed; /* the control of each setting, by name */
};

G_DEFINE_TYPE(GuiRatePage, gui_rate_page, GTK_TYPE_BOX)

static char *describe_intended(const pks_intended_load *intended, bool is_ramp, bool is_test)
{
    GString *text = g_string_new(is_ramp ? "This stream ramps " : "This stream sends ");
    if (intended->frames != PKS_FOREVER && !is_ramp)
        g_string_append_printf(text, "%s frames ", pks_format_count(intended->frames).text);
    if (intended->is_flat_out)
        g_string_append(text, "as fast as it can");
    else
        g_string_append_printf(text, "%s %s", is_ramp ? "as high as" : "at",
                               gui_format_speed(intended->wire_bps).text);
    if (intended->duration_ns == PKS_FOREVER)
        g_string_append(text, is_test ? ", until the test ends" : ", until it is stopped");
    else if (intended->duration_ns)
        g_string_append_printf(text, ", for %s", pks_format_duration((double)intended->duration_ns).text);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static char *describe_outlook(const gui_context *context, const pks_stream *stream, unsigned kind)
{
    const gui_load *load = gui_preview_stream_load(context->preview, stream);
    const pks_intended_load *intended = load ? &load->intended : NULL;
    if (!gui_stream_is_enabled(stream))
        return g_strdup("This stream is switched off.");
    if (gui_steering_lags(context->steering, stream))
        return g_strdup("The run still has the rate that this stream had before.");
    if (gui_steering_is_paused(context->steering, stream))
        return g_strdup("This stream is paused.");
    if (!gui_plan_keeps_rates(gui_document_plan(context->document)))
        return g_strdup("The test sets the rate of each trial.");
    if (!intended)
        return g_strdup("The rate cannot be worked out yet.");
    if (intended->frames == 1)
        return g_strdup(
            "This stream sends one frame. Give it a rate to keep it going, or a number of frames.");
    bool is_ramp = !intended->is_flat_out && pks_entries_get(stream->settings, "step-time");
    return describe_intended(intended, is_ramp, kind == PKS_FOR_TEST);
}

static bool has_any_setting(const pks_stream *stream, bool (*is_wanted)(const pks_option *))
{
    for (const pks_option *option = pks_stream_settings; option->name; option++)
        if (is_wanted(option) && pks_entries_get(stream->settings, option->name))
            return true;
    return false;
}

static bool is_for_replay(const pks_option *option)
{
    return pks_setting_is_for_captures(option->name) && !gui_frame_page_has_setting(option);
}

static bool is_for_services(const pks_option *option)
{
    return option->commands == PKS_FOR_Y1564;
}

static bool is_for_tests(const pks_option *option)
{
    return !(option->commands & PKS_FOR_SEND) && !is_for_services(option);
}

static bool names_ports(const pks_option *option)
{
    return g_str_equal(option->name, "from") || g_str_equal(option->name, "to");
}

static bool holds_value(GuiRatePage *self, GtkWidget *card, const pks_stream *stream)
{
    for (guint i = 0; i < stream->settings->len; i++) {
        GtkWidget *control =
            g_hash_table_lookup(self->placed, ((pks_entry *)stream->settings->pdata[i])->key);
        if (control && gtk_widget_is_ancestor(control, card))
            return true;
    }
    return false;
}

/* A method sets the pace of all streams but those that must not arrive. */
static void show_pace_cards(GuiRatePage *self, const pks_plan *plan, const pks_stream *stream)
{
    bool has_own_pace =
        gui_plan_keeps_rates(plan) || g_strcmp0(pks_entries_get(stream->settings, "to"), "none") == 0;
    bool has_weight = pks_plan_kind(plan) == PKS_FOR_RFC2544 && plan->streams->len > 1;
    GtkWidget *cards[] = {self->rate_card, self->ramp_card, self->amount_card, self->burst_card};
    for (size_t i = 0; i < G_N_ELEMENTS(cards); i++)
        gtk_widget_set_visible(cards[i], has_own_pace || (has_weight && cards[i] == self->amount_card) ||
                                             holds_value(self, cards[i], stream));
}

/* A card that does not apply is still shown while it holds a value, which would be out of reach otherwise. */
static void refresh(GuiRatePage *self)
{
    GuiDocument *document = self->context->document;
    const pks_stream *stream = gui_document_stream(document);
    if (!stream)
        return;
    unsigned kind = pks_plan_kind(gui_document_plan(document));
    g_autofree char *outlook = describe_outlook(self->context, stream, kind);
    gui_label_set(self->outlook, outlook);
    gtk_widget_set_sensitive(self->rate_card, !gui_runner_is_running(self->context->runner) ||
                                                  gui_steering_can_set_rate(self->context->steering, stream));
    show_pace_cards(self, gui_document_plan(document), stream);
    gtk_widget_set_visible(self->replay_card,
                           !pks_stack_looks_like(stream->source) || has_any_setting(stream, is_for_replay));
    gtk_widget_set_visible(self->test_card, kind != PKS_FOR_SEND || has_any_setting(stream, is_for_tests));
    gtk_widget_set_visible(self->service_card,
                           kind == PKS_FOR_Y1564 || has_any_setting(stream, is_for_services));
    gtk_widget_set_visible(self->ports_card,
                           gui_document_plan(document)->ports->len || has_any_setting(stream, names_ports));
    for (const pks_option *option = pks_stream_settings; option->name; option++)
        if (is_for_tests(option) && option->label)
            gtk_widget_set_sensitive(g_hash_table_lookup(self->placed, option->name),
                                     option->commands & kind ||
                                         pks_entries_get(stream->settings, option->name));
}

static GuiCard *add_card(GuiRatePage *self, GtkWidget *column, const char *title, const char *note)
{
    GuiCard *card = gui_card_new(title, note, 3);
    gtk_container_add(GTK_CONTAINER(column), GTK_WIDGET(card));
    gui_lock_during_runs(self->context, card);
    return card;
}

static void add_box(GuiRatePage *self, GuiCard *card, const gui_binding *binding, const char *key,
                    const char *caption, const char *example)
{
    GuiField *field = gui_field_new((gui_slot){self->context, binding, key}, caption, NULL);
    const pks_option *option = pks_option_find(pks_stream_settings, g_str_equal(key, "bits") ? "rate" : key);
    gtk_entry_set_placeholder_text(gui_field_entry(field), example);
    if (option) {
        g_autofree char *help = gui_sentence(option->help);
        gtk_widget_set_tooltip_text(GTK_WIDGET(field), help);
        g_hash_table_insert(self->placed, (char *)option->name, field);
    }
    gui_card_add(card, field, 1);
}

static void add_setting(GuiRatePage *self, GuiCard *card, const pks_option *option)
{
    bool is_in_list = g_str_equal(option->name, "name") || g_str_equal(option->name, "enabled");
    if (option->label && !is_in_list && !gui_frame_page_has_setting(option) &&
        !g_hash_table_contains(self->placed, option->name))
        g_hash_table_insert(self->placed, (char *)option->name,
                            gui_card_add_option(card, self->context, &gui_setting_binding, option));
}

static void add_named(GuiRatePage *self, GuiCard *card, const char *name)
{
    add_setting(self, card, pks_option_find(pks_stream_settings, name));
}

static GtkWidget *add_rest(GuiRatePage *self, GuiCard *card, bool (*is_wanted)(const pks_option *))
{
    for (const pks_option *option = pks_stream_settings; option->name; option++)
        if (!is_wanted || is_wanted(option))
            add_setting(self, card, option);
    return GTK_WIDGET(card);
}

static void offer_ports(GtkBox *box, void *field)
{
    const gui_slot *slot = gui_field_slot(field);
    const GPtrArray *ports = gui_document_plan(slot->context->document)->ports;
    GtkWidget *list = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    for (guint i = 0; i < ports->len; i++) {
        const pks_stream *port = ports->pdata[i];
        gui_field_offer(list, field, *port->source ? port->source : "Not chosen", port->name);
    }
    gtk_container_add(GTK_CONTAINER(box), gui_menu_scroller_new(list, 300));
    gui_menu_add_separator(box);
    if (g_str_equal(slot->key, "to"))
        gui_field_offer(box, field, "Must Arrive Nowhere", "none");
    gui_field_offer(box, field, "Reset to Default", NULL);
}

static void add_port_box(GuiRatePage *self, GuiCard *card, const char *key, const char *example)
{
    add_named(self, card, key);
    GuiField *field = g_hash_table_lookup(self->placed, key);
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "visible", TRUE, NULL);
    g_autofree char *name = g_strconcat("Choose ", gui_field_name(field), NULL);
    gui_set_accessible_name(button, name);
    gui_set_class(button, "beside-entry", true);
    gui_menu_button_fill_with(button, offer_ports, field);
    gui_field_add_button(field, button);
    gtk_entry_set_placeholder_text(gui_field_entry(field), example);
}

static void add_cards(GuiRatePage *self)
{
    self->service_card = add_rest(self, add_card(self, self->left, "Service", NULL), is_for_services);
    GuiCard *ports = add_card(self, self->right, "Ports", "Leave both empty to follow the pattern");
    add_port_box(self, ports, "from", "e.g. a");
    add_port_box(self, ports, "to", "e.g. b or b,c");
    self->ports_card = GTK_WIDGET(ports);
    GuiCard *card = gui_card_new("Rate", "Give one, and the others follow", 3);
    self->rate_card = GTK_WIDGET(card);
    gtk_container_add(GTK_CONTAINER(self->left), self->rate_card);
    add_box(self, card, &gui_pace_binding, "bits", "Wire rate", "e.g. 1G or max");
    add_box(self, card, &gui_pace_binding, "frames", "Frames a second", "e.g. 100k");
    add_box(self, card, &gui_pace_binding, "percent", "Share of the link", "e.g. 25%");
    add_box(self, card, &gui_pace_binding, "data-rate", "Data rate", "e.g. 78M");
    add_box(self, card, &gui_pace_binding, "gap", "Gap, start to start", "e.g. 7us");
    add_box(self, card, &gui_pace_binding, "ipg", "Idle bytes between", "12 or more");

    card = add_card(self, self->left, "Ramp", "Starts from the rate above");
    self->ramp_card = GTK_WIDGET(card);
    add_box(self, card, &gui_ramp_binding, "final", "Final rate", "e.g. 40G");
    add_box(self, card, &gui_ramp_binding, "step", "Rate step", "e.g. 1G");
    add_named(self, card, "step-time");

    GuiCard *amount = add_card(self, self->right, "Amount", NULL);
    card = add_card(self, self->right, "Bursts", NULL);
    self->burst_card = GTK_WIDGET(card);
    add_named(self, card, "burst");
    add_named(self, card, "burst-gap");

    card = add_card(self, self->left, "Replay", "With no rate, it keeps its recorded timing");
    add_box(self, card, &gui_pace_binding, "speed", "Replay speed", "1");
    self->replay_card = add_rest(self, card, is_for_replay);
    self->test_card =
        add_rest(self, add_card(self, self->right, "Test Limits", "For this stream alone"), is_for_tests);
    self->amount_card = add_rest(self, amount, NULL);
}

static void finalize(GObject *object)
{
    g_hash_table_unref(GUI_RATE_PAGE(object)->placed);
    G_OBJECT_CLASS(gui_rate_page_parent_class)->finalize(object);
}

static void gui_rate_page_class_init(GuiRatePageClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/rate_page.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiRatePage, outlook);
    gtk_widget_class_bind_template_child(widget_class, GuiRatePage, left);
    gtk_widget_class_bind_template_child(widget_class, GuiRatePage, right);
}

static void gui_rate_page_init(GuiRatePage *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}

GtkWidget *gui_rate_page_new(const gui_context *context)
{
    GuiRatePage *self = g_object_new(GUI_TYPE_RATE_PAGE, NULL);
    self->context = context;
    self->placed = g_hash_table_new(g_str_hash, g_str_equal);
    add_cards(self);
    gui_context_watch(context, G_CALLBACK(refresh), self);
    g_signal_connect_object(context->steering, "changed", G_CALLBACK(refresh), self, G_CONNECT_SWAPPED);
    return GTK_WIDGET(self);
}
