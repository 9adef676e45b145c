/* The selected stream's expect. settings: how its headers may differ when they arrive. It shows itself in a
 * test. */
#pragma once

#include "context.h"

#define GUI_TYPE_EXPECTATION_CARD (gui_expectation_card_get_type())
G_DECLARE_FINAL_TYPE(GuiExpectationCard, gui_expectation_card, GUI, EXPECTATION_CARD, GtkBox)

GtkWidget *gui_expectation_card_new(const gui_context *context);
