/* A change to a stream while it runs. */
#pragma once

#include "traffic/compiled.h"

typedef enum {
    PKS_SET_PACE,
    PKS_PAUSE,
    PKS_RESUME,
} pks_steering_action;

/* Whole words, so that it can travel as a row. */
typedef struct {
    pks_pace pace;         /* all zero: flat out */
    uint64_t port, stream; /* its place in that port's program */
    uint64_t action;       /* pks_steering_action */
    uint64_t wire_bps;     /* that the pace asks for */
} pks_steering;

/* Refuses a stream whose timing is tied to more than its own pace. */
bool pks_steering_check(const pks_program *program, uint32_t stream, GError **error);

/* Sets the pace and the wire rate from those of `spec`, for one of `copies` that share it. */
bool pks_steering_set_pace(pks_steering *change, const pks_program *program, const pks_stream_spec *spec,
                           uint32_t copies, GError **error);
