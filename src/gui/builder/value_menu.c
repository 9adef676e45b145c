#include "builder/value_menu.h"

#include "builder/address_menu.h"
#include "model/frames.h"
#include "model/plan_ports.h"
#include "widgets/menu.h"
#include "widgets/style.h"

/* The addresses that differ from this one in their last bits only. */
static char *address_block(const pks_field *field, pks_u128 address, uint32_t free_bits)
{
    g_autofree char *first = pks_field_format(field, address & ~pks_bits_mask(free_bits));
    g_autofree char *last = pks_field_format(field, address | pks_bits_mask(free_bits));
    return field->kind == PKS_KIND_MAC ? g_strdup_printf("%s..%s", first, last)
                                       : g_strdup_printf("%s/%u", first, field->bit_width - free_bits);
}

static void offer_address_blocks(GtkBox *box, GuiField *field, const pks_field *row, const char *current)
{
    pks_u128 address;
    if (!pks_field_parse(row, current, &address, NULL))
        return;
    g_autofree char *small = address_block(row, address, 8);
    g_autofree char *large = address_block(row, address, 16);
    g_autofree char *shuffled = g_strconcat("random:", large, NULL);
    gui_field_offer(box, field, "Rotate 256 Addresses", small);
    gui_field_offer(box, field, "Rotate 65,536 Addresses", large);
    gui_field_offer(box, field, "Shuffle 65,536 Addresses", shuffled);
}

static void offer_sizes(GtkBox *box, GuiField *field)
{
    gui_field_offer(box, field, "Smallest", "60");
    gui_field_offer(box, field, "Largest Standard", "1514");
    gui_field_offer(box, field, "Jumbo", "9000");
    GuiDocument *document = gui_field_slot(field)->context->document;
    pks_link link = gui_stream_link(gui_document_plan(document), gui_document_stream(document));
    g_autofree char *largest = g_strdup_printf("%u", link.mtu + PKS_ETH_HEADER_BYTES);
    if (link.mtu)
        gui_field_offer(box, field, "Largest on This Port", largest);
    gui_menu_add_separator(box);
    gui_field_offer(box, field, "Internet Mix", "imix");
    gui_field_offer(box, field, "Every Standard Size", "60..1514");
}

static void offer_named_values(GtkBox *box, GuiField *field, const pks_field *row)
{
    GtkWidget *list = gui_box_new(GTK_ORIENTATION_VERTICAL, 0);
    for (const pks_named_value *named = row->named_values; named->name; named++) {
        g_autofree char *value = pks_field_format(row, named->value);
        gui_field_offer(list, field, named->name, value);
    }
    gtk_container_add(GTK_CONTAINER(box), gui_menu_scroller_new(list, 160));
}

typedef struct {
    GuiField *field;
    GtkWidget *first, *last, *step, *shuffle, *problem;
} range_form;

static void apply_range(const range_form *form)
{
    const char *step = gtk_entry_get_text(GTK_ENTRY(form->step));
    bool has_step = *step && !g_str_equal(step, "1");
    g_autofree char *range = g_strdup_printf(
        "%s%s..%s%s%s", gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(form->shuffle)) ? "random:" : "",
        gtk_entry_get_text(GTK_ENTRY(form->first)), gtk_entry_get_text(GTK_ENTRY(form->last)),
        has_step ? ":" : "", has_step ? step : "");
    const gui_slot *slot = gui_field_slot(form->field);
    g_autoptr(GError) error = NULL;
    if (!slot->binding->check(slot, range, &error)) {
        gui_label_show(form->problem, error->message);
        return;
    }
    gtk_widget_hide(gtk_widget_get_ancestor(form->first, GTK_TYPE_POPOVER));
    gui_field_choose(form->field, range);
}

static GtkWidget *add_range_entry(GtkGrid *grid, range_form *form, int column, const char *caption,
                                  const char *text)
{
    GtkWidget *entry = g_object_new(GTK_TYPE_ENTRY, "text", text, "width-chars", column < 2 ? 16 : 5,
                                    "hexpand", column < 2, "visible", TRUE, NULL);
    gui_set_accessible_name(entry, caption);
    g_signal_connect_swapped(entry, "activate", G_CALLBACK(apply_range), form);
    gtk_grid_attach(grid, gui_label_new(caption, "caption"), column, 0, 1, 1);
    gtk_grid_attach(grid, entry, column, 1, 1, 1);
    return entry;
}

static void add_range_form(GtkBox *box, GuiField *field, const char *current)
{
    GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "column-spacing", 6, "row-spacing", 2, "margin", 6, "visible",
                                 TRUE, NULL);
    range_form *form = g_new0(range_form, 1);
    g_object_set_data_full(G_OBJECT(grid), "form", form, g_free);
    form->field = field;
    form->first = add_range_entry(grid, form, 0, "From", current);
    form->last = add_range_entry(grid, form, 1, "To", "");
    form->step = add_range_entry(grid, form, 2, "Step", "1");
    form->shuffle = g_object_new(GTK_TYPE_CHECK_BUTTON, "label", "In random order", "margin-top", 6,
                                 "visible", TRUE, NULL);
    form->problem = gui_wrapping_label_new(NULL, "problem");
    gtk_widget_hide(form->problem);
    GtkWidget *apply = g_object_new(GTK_TYPE_BUTTON, "label", "Use Range", "margin-top", 6, "halign",
                                    GTK_ALIGN_END, "visible", TRUE, NULL);
    g_signal_connect_swapped(apply, "clicked", G_CALLBACK(apply_range), form);
    gtk_grid_attach(grid, form->problem, 0, 2, 3, 1);
    gtk_grid_attach(grid, form->shuffle, 0, 3, 1, 1);
    gtk_grid_attach(grid, apply, 1, 3, 2, 1);
    gtk_container_add(GTK_CONTAINER(box), GTK_WIDGET(grid));
}

static void offer_variations(GtkBox *box, GuiField *field, const pks_field *row, const char *current)
{
    if (gui_field_is_address(row)) {
        offer_address_blocks(box, field, row, current);
        return;
    }
    g_autofree char *counting = g_strconcat(current, "+1", NULL);
    const gui_slot *slot = gui_field_slot(field);
    if (slot->binding->check(slot, counting, NULL))
        gui_field_offer(box, field, "Count Up", counting);
    if (slot->binding->check(slot, "random", NULL))
        gui_field_offer(box, field, "Shuffle Every Value", "random");
}

static void fill_menu(GtkBox *box, void *data)
{
    GuiField *field = data;
    const gui_slot *slot = gui_field_slot(field);
    g_autofree char *given = slot->binding->get(slot);
    g_autofree char *current = slot->binding->implied(slot) ?: g_strdup("0");
    pks_field_ref ref = {0};
    if (pks_field_ref_parse(slot->key, &ref, NULL))
        offer_variations(box, field, ref.field, current);
    else
        offer_sizes(box, field);
    add_range_form(box, field, current);
    gui_menu_add_separator(box);
    if (gui_field_is_address(ref.field))
        gui_address_menu_fill(box, field, ref.field);
    if (ref.field && ref.field->named_values)
        offer_named_values(box, field, ref.field);
    gui_menu_add_separator(box);
    gtk_widget_set_sensitive(gui_field_offer(box, field, "Reset to Default", NULL), given != NULL);
}

void gui_value_menu_attach(GuiField *field)
{
    GtkWidget *button =
        g_object_new(GTK_TYPE_MENU_BUTTON, "tooltip-text", "Vary it, or pick a value", "visible", TRUE, NULL);
    g_autofree char *name = g_strconcat("Vary ", gui_field_name(field), NULL);
    gui_set_accessible_name(button, name);
    gui_set_class(button, "beside-entry", true);
    gui_menu_button_fill_with(button, fill_menu, field);
    gui_field_add_button(field, button);
}
