/* One captioned box of a form, bound to the plan. What the user gave is shown plain, and what is only implied
 * is faint. A wrong value is marked, with the reason under it. */
#pragma once

#include "widgets/binding.h"

#define GUI_TYPE_FIELD (gui_field_get_type())
G_DECLARE_FINAL_TYPE(GuiField, gui_field, GUI, FIELD, GtkBox)

/* The slot's key is copied. `name` is for screen readers, where the caption alone would be ambiguous. */
GuiField *gui_field_new(gui_slot slot, const char *caption, const char *name);

const gui_slot *gui_field_slot(GuiField *self);
const char *gui_field_name(GuiField *self);
GtkEntry *gui_field_entry(GuiField *self);

/* A label that the form places, as it needs more room than the box has. */
GtkWidget *gui_field_problem_label(GuiField *self);

void gui_field_add_button(GuiField *self, GtkWidget *button);

/* For a value that is computed unless it is given. */
void gui_field_add_auto_switch(GuiField *self);

/* Gives it a value, as one step of undo. */
void gui_field_choose(GuiField *self, const char *text);

/* Adds to a menu a row that does the same. */
GtkWidget *gui_field_offer(void *box, GuiField *field, const char *label, const char *value);
