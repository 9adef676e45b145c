/* A titled part of a form, whose controls fill equal columns row by row. */
#pragma once

#include "plan/options.h"
#include "widgets/field.h"

#define GUI_TYPE_CARD (gui_card_get_type())
G_DECLARE_FINAL_TYPE(GuiCard, gui_card, GUI, CARD, GtkBox)

/* `note` is fainter text beside the title, and may be NULL. */
GuiCard *gui_card_new(const char *title, const char *note, int columns);
void gui_card_add_action(GuiCard *self, GtkWidget *button);
void gui_card_add(GuiCard *self, void *control, int span);
void gui_card_end_row(GuiCard *self);

/* What is added from now on is folded away behind a button, until it is asked for or revealed. */
void gui_card_start_fold(GuiCard *self);
void gui_card_unfold(GuiCard *self);
void gui_card_reveal(GtkWidget *control);

/* Adds the control that a row of an option table calls for. */
GtkWidget *gui_card_add_option(GuiCard *self, const gui_context *context, const gui_binding *binding,
                               const pks_option *option);
