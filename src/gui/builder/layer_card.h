/* The form of one layer, made from its protocol's table of fields. */
#pragma once

#include "frame/frame.h"
#include "widgets/card.h"

/* Adds its controls to `fields`, by key. A captured frame's layers cannot be moved or removed. */
GuiCard *gui_layer_card_new(const gui_context *context, const pks_stack *stack, size_t position,
                            bool is_captured, GHashTable *fields);

/* The box for any field's key, or for byte@N:W. */
GuiField *gui_frame_field_new(const gui_context *context, const char *key, const char *caption,
                              const char *name);
