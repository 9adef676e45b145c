#include "widgets/choice.h"

#include "widgets/style.h"

typedef struct {
    gui_slot slot;
    char *key;
    const char *on, *off; /* a list's usual value is `off` */
    bool is_refreshing;
} control;

static control *control_of(void *widget)
{
    return g_object_get_data(widget, "control");
}

static void free_control(void *data)
{
    g_free(((control *)data)->key);
    g_free(data);
}

static void bind(GtkWidget *widget, control bound, GCallback refresh)
{
    bound.slot.key = bound.key = g_strdup(bound.slot.key);
    g_object_set_data_full(G_OBJECT(widget), "control", g_memdup2(&bound, sizeof bound), free_control);
    gui_context_watch(bound.slot.context, refresh, widget);
}

static void give(const control *bound, const char *value)
{
    if (bound->is_refreshing)
        return;
    gui_document_stop_merging(bound->slot.context->document);
    bound->slot.binding->set(&bound->slot, value);
}

static void refresh_check(GtkToggleButton *check)
{
    control *bound = control_of(check);
    const gui_binding *binding = bound->slot.binding;
    g_autofree char *text = binding->get(&bound->slot)
                                ?: binding->implied ? binding->implied(&bound->slot)
                                                    : NULL;
    bool is_on = !bound->on;
    bool is_clear = !text || pks_parse_flag(text, &is_on, NULL);
    bound->is_refreshing = true;
    gtk_toggle_button_set_inconsistent(check, !is_clear);
    gtk_toggle_button_set_active(check, is_on);
    gui_slot_mark(&bound->slot, check);
    bound->is_refreshing = false;
}

static void on_toggled(GtkToggleButton *check)
{
    const control *bound = control_of(check);
    give(bound, gtk_toggle_button_get_active(check) ? bound->on : bound->off);
}

GtkWidget *gui_check_new(gui_slot slot, const char *label, const char *on, const char *off)
{
    GtkWidget *check = g_object_new(GTK_TYPE_CHECK_BUTTON, "label", label, "visible", TRUE, NULL);
    bind(check, (control){.slot = slot, .on = on, .off = off}, G_CALLBACK(refresh_check));
    refresh_check(GTK_TOGGLE_BUTTON(check));
    g_signal_connect(check, "toggled", G_CALLBACK(on_toggled), NULL);
    return check;
}

static void refresh_choice(GtkComboBox *list)
{
    control *bound = control_of(list);
    g_autofree char *given = bound->slot.binding->get(&bound->slot);
    g_autofree char *value = g_ascii_strdown(given ?: bound->off, -1);
    bound->is_refreshing = true;
    if (!gtk_combo_box_set_active_id(list, value))
        gtk_combo_box_set_active(list, -1);
    gui_slot_mark(&bound->slot, list);
    bound->is_refreshing = false;
}

static void on_chosen(GtkComboBox *list)
{
    const control *bound = control_of(list);
    const char *value = gtk_combo_box_get_active_id(list);
    give(bound, g_strcmp0(value, bound->off) == 0 ? NULL : value);
}

/* The wheel is for the page: it must not change a value that passes under the pointer. */
static gboolean pass_scroll_on(GtkWidget *list)
{
    g_signal_stop_emission_by_name(list, "scroll-event");
    return GDK_EVENT_PROPAGATE;
}

GtkWidget *gui_choice_new(gui_slot slot, const char *caption, const char *const *values,
                          const char *const *labels, const char *usual)
{
    GtkWidget *list = g_object_new(GTK_TYPE_COMBO_BOX_TEXT, "visible", TRUE, NULL);
    if (!usual)
        gtk_combo_box_text_append(GTK_COMBO_BOX_TEXT(list), "", "Default");
    for (size_t i = 0; values[i]; i++) {
        g_autofree char *label = g_strdup(labels ? labels[i] : values[i]);
        *label = g_ascii_toupper(*label);
        gtk_combo_box_text_append(GTK_COMBO_BOX_TEXT(list), values[i], label);
    }
    gui_set_accessible_name(list, caption);
    bind(list, (control){.slot = slot, .off = usual ?: ""}, G_CALLBACK(refresh_choice));
    refresh_choice(GTK_COMBO_BOX(list));
    g_signal_connect(list, "changed", G_CALLBACK(on_chosen), NULL);
    g_signal_connect(list, "scroll-event", G_CALLBACK(pass_scroll_on), NULL);

    GtkWidget *box = gui_box_new(GTK_ORIENTATION_VERTICAL, 2);
    gtk_container_add(GTK_CONTAINER(box), gui_label_new(caption, "caption"));
    gtk_container_add(GTK_CONTAINER(box), list);
    return box;
}
