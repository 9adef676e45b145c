#include "model/port_edits.h"

#include "model/plan_ports.h"

static pks_stream *add_port(pks_plan *plan, const char *device)
{
    pks_stream *port = NULL;
    for (guint i = 0; !port && i <= PKS_MAX_PORTS; i++) {
        g_autofree char *name = i < 26 ? g_strdup_printf("%c", 'a' + i) : g_strdup_printf("p%u", i + 1);
        port = pks_plan_add_port(plan, name, device ?: "", NULL);
    }
    return port;
}

static void move_entry(GPtrArray *from, const char *from_key, GPtrArray *to, const char *to_key)
{
    pks_entries_set(to, to_key, pks_entries_get(from, from_key));
    pks_entries_set(from, from_key, NULL);
}

static void name_ports(pks_plan *plan, GPtrArray *shelf)
{
    static const char *const short_forms[] = {"interface", "tx",         "rx",         "bidirectional",
                                              "rx-cpus",   "rx-gateway", "tx-address", "rx-address"};
    const char *tx = gui_stream_tx_port(plan, NULL), *rx = gui_stream_rx_port(plan, NULL);
    pks_stream *sender = add_port(plan, tx);
    move_entry(plan->options, "gateway", sender->settings, "gateway");
    move_entry(plan->options, "tx-address", sender->settings, "address");
    if (rx && g_strcmp0(tx, rx) != 0) {
        pks_stream *receiver = add_port(plan, rx);
        move_entry(plan->options, "rx-gateway", receiver->settings, "gateway");
        move_entry(plan->options, "rx-address", receiver->settings, "address");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(short_forms); i++) {
        pks_entries_set(plan->options, short_forms[i], NULL);
        pks_entries_set(shelf, short_forms[i], NULL);
    }
}

static bool lacks_sender(const pks_plan *plan)
{
    bool first_port_sends = plan->ports->len <= 2 && pks_plan_kind(plan) != PKS_FOR_SEND;
    for (guint i = 0; !first_port_sends && i < plan->streams->len; i++)
        if (!pks_entries_get(((pks_stream *)plan->streams->pdata[i])->settings, "from"))
            return true;
    return false;
}

void gui_ports_add(GuiDocument *document)
{
    pks_plan *plan = gui_document_begin(document, NULL);
    bool goes_both_ways = pks_plan_flag(plan, "bidirectional");
    if (!plan->ports->len)
        name_ports(plan, gui_document_shelf(document)->options);
    add_port(plan, NULL);
    if ((goes_both_ways || lacks_sender(plan)) && !pks_entries_get(plan->options, "pattern"))
        pks_entries_set(plan->options, "pattern", "mesh");
    gui_document_end(document);
}

/* A NULL `new_name` takes the port out of the list. */
static void replace_name(GPtrArray *settings, const char *key, const char *old_name, const char *new_name)
{
    g_auto(GStrv) names = g_strsplit(pks_entries_get(settings, key) ?: "", ",", -1);
    g_autoptr(GString) list = g_string_new(NULL);
    for (char **name = names; *name; name++) {
        const char *kept = g_ascii_strcasecmp(g_strstrip(*name), old_name) == 0 ? new_name : *name;
        if (kept)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", kept);
    }
    pks_entries_set(settings, key, list->len ? list->str : NULL);
}

static void replace_in_streams(pks_plan *plan, const char *old_name, const char *new_name)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        pks_stream *stream = plan->streams->pdata[i];
        replace_name(stream->settings, "from", old_name, new_name);
        replace_name(stream->settings, "to", old_name, new_name);
    }
}

static void drop_names(pks_plan *plan, GPtrArray *shelf)
{
    pks_stream *last = plan->ports->len ? plan->ports->pdata[0] : NULL;
    if (last) {
        pks_entries_set(plan->options, gui_plan_tx_key(plan), *last->source ? last->source : NULL);
        move_entry(last->settings, "gateway", plan->options, "gateway");
        move_entry(last->settings, "address", pks_plan_kind(plan) == PKS_FOR_SEND ? shelf : plan->options,
                   "tx-address");
    }
    g_ptr_array_set_size(plan->ports, 0);
    pks_entries_set(plan->options, "pattern", NULL);
    for (guint i = 0; i < plan->streams->len; i++) {
        pks_stream *stream = plan->streams->pdata[i];
        pks_entries_set(stream->settings, "from", NULL);
        pks_entries_set(stream->settings, "to", NULL);
    }
}

void gui_ports_remove(GuiDocument *document, guint index)
{
    pks_plan *plan = gui_document_begin(document, NULL);
    replace_in_streams(plan, ((pks_stream *)plan->ports->pdata[index])->name, NULL);
    g_ptr_array_remove_index(plan->ports, index);
    if (plan->ports->len <= 1)
        drop_names(plan, gui_document_shelf(document)->options);
    gui_document_end(document);
}

bool gui_ports_rename(GuiDocument *document, guint index, const char *name, GError **error)
{
    g_autoptr(pks_plan) others = pks_plan_copy(gui_document_plan(document));
    g_ptr_array_remove_index(others->ports, index);
    if (!pks_plan_add_port(others, name, "", error))
        return false;
    pks_plan *plan = gui_document_begin(document, "port name");
    pks_stream *port = plan->ports->pdata[index];
    replace_in_streams(plan, port->name, name);
    g_free(port->name);
    port->name = g_strdup(name);
    gui_document_end(document);
    return true;
}
