#include "widgets/card.h"

#include "model/wording.h"
#include "widgets/ask.h"
#include "widgets/choice.h"
#include "widgets/style.h"

struct _GuiCard {
    GtkBox parent;
    GtkWidget *title, *note, *actions, *grid, *fold, *fold_button;
    GtkGrid *filling;
    int columns, column, row; /* each row of controls has another under it, for their problems */
};

G_DEFINE_TYPE(GuiCard, gui_card, GTK_TYPE_BOX)

static void gui_card_class_init(GuiCardClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    gtk_widget_class_set_template_from_resource(widget_class, GUI_RESOURCE("ui/card.ui"));
    gtk_widget_class_bind_template_child(widget_class, GuiCard, title);
    gtk_widget_class_bind_template_child(widget_class, GuiCard, note);
    gtk_widget_class_bind_template_child(widget_class, GuiCard, actions);
    gtk_widget_class_bind_template_child(widget_class, GuiCard, grid);
    gtk_widget_class_bind_template_child(widget_class, GuiCard, fold);
    gtk_widget_class_bind_template_child(widget_class, GuiCard, fold_button);
}

static void gui_card_init(GuiCard *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}

static void start_grid(GuiCard *self, GtkWidget *grid)
{
    self->filling = GTK_GRID(grid);
    self->column = self->row = 0;
    /* Empty columns would otherwise get no width, and a short row would stretch. */
    for (int i = 0; i < self->columns; i++)
        gtk_grid_attach(self->filling, gui_box_new(GTK_ORIENTATION_VERTICAL, 0), i, -1, 1, 1);
}

GuiCard *gui_card_new(const char *title, const char *note, int columns)
{
    GuiCard *self = g_object_new(GUI_TYPE_CARD, NULL);
    self->columns = columns;
    gui_label_set(self->title, title);
    gui_label_show(self->note, note);
    gui_set_accessible_name(self, title);
    start_grid(self, self->grid);
    return self;
}

void gui_card_start_fold(GuiCard *self)
{
    g_autofree char *name = g_strdup_printf("All Fields of %s", gtk_label_get_text(GTK_LABEL(self->title)));
    gui_set_accessible_name(self->fold_button, name);
    g_object_bind_property(self->fold_button, "active", self->fold, "visible", G_BINDING_SYNC_CREATE);
    gtk_widget_show(self->fold_button);
    start_grid(self, self->fold);
}

void gui_card_unfold(GuiCard *self)
{
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->fold_button), TRUE);
}

void gui_card_reveal(GtkWidget *control)
{
    GuiCard *self = GUI_CARD(gtk_widget_get_ancestor(control, GUI_TYPE_CARD));
    if (self && gtk_widget_is_ancestor(control, self->fold))
        gui_card_unfold(self);
}

void gui_card_add_action(GuiCard *self, GtkWidget *button)
{
    gtk_button_set_relief(GTK_BUTTON(button), GTK_RELIEF_NONE);
    gtk_container_add(GTK_CONTAINER(self->actions), button);
}

void gui_card_end_row(GuiCard *self)
{
    self->row += self->column ? 2 : 0;
    self->column = 0;
}

void gui_card_add(GuiCard *self, void *control, int span)
{
    GtkGrid *grid = self->filling;
    span = MIN(span, self->columns);
    if (self->column + span > self->columns)
        gui_card_end_row(self);
    if (!self->column)
        gtk_grid_attach(grid, gui_box_new(GTK_ORIENTATION_VERTICAL, 0), 0, self->row + 1, self->columns, 1);
    g_object_set(control, "margin-top", 6, "valign", GTK_ALIGN_END, NULL);
    gtk_grid_attach(grid, control, self->column, self->row, span, 1);
    self->column += span;
    if (GUI_IS_FIELD(control))
        gtk_container_add(GTK_CONTAINER(gtk_grid_get_child_at(grid, 0, self->row + 1)),
                          gui_field_problem_label(control));
}

static void choose_output_file(GuiField *field)
{
    g_autofree char *path = gui_ask_file_to_save(gui_field_slot(field)->context->window, "Choose a File",
                                                 GUI_FILES_ANY, gtk_entry_get_text(gui_field_entry(field)));
    if (path)
        gui_field_choose(field, path);
}

static void choose_logo(GuiField *field)
{
    g_autofree char *path =
        gui_ask_file_to_open(gui_field_slot(field)->context->window, "Choose a Picture", GUI_FILES_ANY);
    if (path)
        gui_field_choose(field, path);
}

static const char *example_of(const pks_option *option)
{
    switch (option->kind) {
    case PKS_VALUE_DURATION:
        return "e.g. 10s or 500us";
    case PKS_VALUE_RATE:
        return "e.g. 1G or 50%";
    case PKS_VALUE_BIT_RATE:
        return "e.g. 40G";
    default:
        return strpbrk(option->value_hint, ",/") ? option->value_hint : "not set";
    }
}

static GtkWidget *typed_control(gui_slot slot, const pks_option *option)
{
    GuiField *field = gui_field_new(slot, option->label, NULL);
    gtk_entry_set_placeholder_text(gui_field_entry(field), option->default_text ?: example_of(option));
    if (option->kind == PKS_VALUE_PATH || option->kind == PKS_VALUE_PATHS) {
        g_autofree char *name = g_strdup_printf("Choose a file for %s", option->label);
        GtkWidget *button = gui_icon_button_new("folder-symbolic", name);
        g_signal_connect_swapped(
            button, "clicked",
            G_CALLBACK(g_str_equal(option->name, "logo") ? choose_logo : choose_output_file), field);
        gui_field_add_button(field, button);
    }
    return GTK_WIDGET(field);
}

static GtkWidget *control_for(gui_slot slot, const pks_option *option)
{
    if (option->kind == PKS_VALUE_FLAG) {
        bool is_usually_on = false;
        if (option->default_text)
            pks_parse_flag(option->default_text, &is_usually_on, NULL);
        GtkWidget *check =
            gui_check_new(slot, option->label, is_usually_on ? NULL : "yes", is_usually_on ? "no" : NULL);
        gui_set_class(check, "as-tall-as-entry", true);
        return check;
    }
    if (option->kind != PKS_VALUE_CHOICE)
        return typed_control(slot, option);
    g_auto(GStrv) values = g_strsplit(option->value_hint, "|", -1);
    return gui_choice_new(slot, option->label, (const char *const *)values, NULL, option->default_text);
}

GtkWidget *gui_card_add_option(GuiCard *self, const gui_context *context, const gui_binding *binding,
                               const pks_option *option)
{
    GtkWidget *control = control_for((gui_slot){context, binding, option->name}, option);
    g_autofree char *meaning = gui_sentence(option->help);
    g_autofree char *help =
        g_strdup_printf(binding == &gui_option_binding ? "%s (--%s)" : "%s (%s=)", meaning, option->name);
    gtk_widget_set_tooltip_text(control, help);
    gui_card_add(self, control, 1);
    return control;
}
