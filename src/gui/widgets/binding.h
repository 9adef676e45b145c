/* How a box of a form reads and writes its part of the plan. */
#pragma once

#include "context.h"

typedef struct gui_binding gui_binding;

typedef struct {
    const gui_context *context;
    const gui_binding *binding;
    const char *key;
} gui_slot;

struct gui_binding {
    /* What the user gave, or NULL. */
    char *(*get)(const gui_slot *slot);
    /* NULL takes it back; wrong text is kept too. */
    void (*set)(const gui_slot *slot, const char *text);
    /* Needed only where the value is typed. */
    bool (*check)(const gui_slot *slot, const char *text, GError **error);
    /* What holds while nothing is given; it, or its answer, may be NULL. */
    char *(*implied)(const gui_slot *slot);
    /* The key by which messages would name the box, where that is not the slot's; it may give NULL. */
    char *(*message_key)(const gui_slot *slot);
};

extern const gui_binding gui_option_binding;  /* a run option */
extern const gui_binding gui_setting_binding; /* a setting of the selected stream */
extern const gui_binding gui_frame_binding; /* a field, or the size: the first frame has the implied value */

/* Marks a control if the plan's problem names its box, and says whether it does. */
bool gui_slot_mark(const gui_slot *slot, void *control);
#define GUI_MARKED_CLASS "blamed"

/* For what a run cannot follow. */
void gui_lock_during_runs(const gui_context *context, void *widget);

/* For bindings that differ from gui_setting_binding in part. */
char *gui_setting_get(const gui_slot *slot);
void gui_setting_set(const gui_slot *slot, const char *text);
bool gui_setting_check(const gui_slot *slot, const char *text, GError **error);
