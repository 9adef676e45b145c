#include "builder/layer_card.h"

#include "builder/value_menu.h"
#include "model/frames.h"
#include "model/layer_edits.h"
#include "widgets/choice.h"
#include "widgets/style.h"

enum {
    COLUMNS = 6, /* in sixths, so that a row holds two addresses or three numbers */
    WIDE_SPAN = 3,
    NARROW_SPAN = 2,
};

typedef struct {
    const gui_context *context;
    size_t position;
    int step; /* 0 removes the layer */
} layer_action;

static void act(G_GNUC_UNUSED GtkWidget *button, const layer_action *data)
{
    layer_action action = *data; /* the edit rebuilds the form, this button included */
    GuiDocument *document = action.context->document;
    g_autoptr(GError) error = NULL;
    if (action.step)
        gui_layers_swap(document, action.position, action.position + (size_t)action.step, &error);
    else
        gui_layers_remove(document, action.position, &error);
    if (error)
        gui_toast_problem(action.context->toast, error->message);
}

static void add_action(GuiCard *card, const char *icon, char *name, layer_action action, bool is_possible)
{
    GtkWidget *button = gui_icon_button_new(icon, name);
    g_free(name);
    gtk_widget_set_sensitive(button, is_possible);
    layer_action *kept = g_memdup2(&action, sizeof action);
    g_object_set_data_full(G_OBJECT(button), "action", kept, g_free);
    g_signal_connect(button, "clicked", G_CALLBACK(act), kept);
    gui_card_add_action(card, button);
}

GuiField *gui_frame_field_new(const gui_context *context, const char *key, const char *caption,
                              const char *name)
{
    GuiField *field = gui_field_new((gui_slot){context, &gui_frame_binding, key}, caption, name);
    g_autofree char *tooltip = g_strdup_printf("%s (%s)", caption, key);
    gtk_widget_set_tooltip_text(GTK_WIDGET(field), g_str_equal(caption, key) ? NULL : tooltip);
    gtk_entry_set_placeholder_text(gui_field_entry(field), "none");
    gui_value_menu_attach(field);
    return field;
}

typedef enum {
    GROUP_ADDRESSES,
    GROUP_NUMBERS,
    GROUP_BITS,
} field_group;

/* Addresses come first, as they are what people change most. */
static field_group group_of(const pks_field *field)
{
    if (gui_field_is_address(field))
        return GROUP_ADDRESSES;
    return field->is_part && field->bit_width == 1 ? GROUP_BITS : GROUP_NUMBERS;
}

typedef struct {
    const gui_context *context;
    const pks_proto *proto;
    guint nth;
    const char *title;
    GuiCard *card;
    GHashTable *fields;
} layer_form;

static GtkWidget *new_control(const layer_form *form, const pks_field *row)
{
    char *key = gui_field_key(row, form->nth);
    g_autofree char *name = g_strconcat(form->title, " ", row->label, NULL);
    GtkWidget *control;
    if (group_of(row) == GROUP_BITS) {
        control = gui_check_new((gui_slot){form->context, &gui_frame_binding, key}, row->label, "1", "0");
        gtk_widget_set_tooltip_text(control, key);
        gui_set_accessible_name(control, name);
    } else {
        control = GTK_WIDGET(gui_frame_field_new(form->context, key, row->label, name));
        if (row->role != PKS_ROLE_PLAIN)
            gui_field_add_auto_switch(GUI_FIELD(control));
    }
    g_hash_table_insert(form->fields, key, control);
    return control;
}

/* In the headers that have any of them, these and the addresses are in sight and the rest is folded away. */
static const char *const usual_fields[] = {"vlan.id",
                                           "vlan.priority",
                                           "vlan.etype",
                                           "ip.ttl",
                                           "ip.dsfield.dscp",
                                           "ip.checksum",
                                           "ipv6.hlim",
                                           "ipv6.tclass.dscp",
                                           "ipv6.flow",
                                           "tcp.srcport",
                                           "tcp.dstport",
                                           "tcp.flags",
                                           "icmp.type",
                                           "icmp.ident",
                                           "icmp.seq",
                                           "icmpv6.type",
                                           "icmpv6.code",
                                           "icmpv6.checksum",
                                           "icmpv6.echo.identifier",
                                           "icmpv6.echo.sequence_number",
                                           NULL};

static bool has_fold(const pks_proto *proto)
{
    for (size_t i = 0; i < proto->field_count; i++)
        if (g_strv_contains(usual_fields, proto->fields[i].name))
            return true;
    return g_str_equal(proto->name, "eth");
}

static void add_fields(const layer_form *form, bool in_fold)
{
    bool folds = has_fold(form->proto);
    for (field_group group = GROUP_ADDRESSES; group <= GROUP_BITS; group++) {
        /* Four fields look better as two rows of two than as three and one. */
        bool is_wide = group == GROUP_ADDRESSES || form->proto->field_count == 4;
        for (size_t i = 0; i < form->proto->field_count; i++) {
            const pks_field *row = &form->proto->fields[i];
            bool is_folded = folds && group != GROUP_ADDRESSES && !g_strv_contains(usual_fields, row->name);
            if (group_of(row) == group && is_folded == in_fold)
                gui_card_add(form->card, new_control(form, row), is_wide ? WIDE_SPAN : NARROW_SPAN);
        }
        gui_card_end_row(form->card);
    }
}

GuiCard *gui_layer_card_new(const gui_context *context, const pks_stack *stack, size_t position,
                            bool is_captured, GHashTable *fields)
{
    layer_form form = {.context = context,
                       .proto = stack->protos[position],
                       .fields = fields,
                       .nth = gui_stack_nth(stack, position)};
    g_autofree char *title =
        form.nth > 1 ? g_strdup_printf("%s #%u", form.proto->label, form.nth) : g_strdup(form.proto->label);
    form.title = title;
    form.card = gui_card_new(title, NULL, COLUMNS);
    if (!is_captured && position > 0) {
        add_action(form.card, "go-up-symbolic", g_strdup_printf("Move %s outwards", title),
                   (layer_action){context, position, -1}, position > 1);
        add_action(form.card, "go-down-symbolic", g_strdup_printf("Move %s inwards", title),
                   (layer_action){context, position, 1}, position + 1 < stack->count);
        add_action(form.card, "user-trash-symbolic", g_strdup_printf("Remove %s", title),
                   (layer_action){context, position, 0}, true);
    }
    add_fields(&form, false);
    if (has_fold(form.proto)) {
        gui_card_start_fold(form.card);
        add_fields(&form, true);
    }
    return form.card;
}
