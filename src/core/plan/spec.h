/* One stream of a plan, checked and typed. No capture is opened here. */
#pragma once

#include "capture/reader.h"
#include "frame/frame.h"
#include "plan/expectations.h"
#include "plan/plan.h"
#include "plan/values.h"

#define PKS_FOREVER UINT64_MAX

typedef struct {
    char *key;
    pks_field_ref ref;
    pks_values values;
    GBytes *bytes; /* see pks_values_parse */
} pks_field_spec;

/* Which one of rate=, data-rate=, gap= and ipg= was given. */
typedef enum {
    PKS_PACE_UNSET,
    PKS_PACE_RATE,
    PKS_PACE_DATA_RATE, /* its rates are all PKS_RATE_BITS */
    PKS_PACE_GAP,
    PKS_PACE_IPG,
} pks_pace_kind;

/* Of a capture that is split over two ports. */
typedef enum {
    PKS_NO_SIDE,
    PKS_CLIENTS,
    PKS_SERVERS,
} pks_side;

static inline pks_side pks_other_side(pks_side side)
{
    return side == PKS_CLIENTS ? PKS_SERVERS : PKS_CLIENTS;
}

typedef struct {
    char *name;
    char *where;  /* starts a message about it: "stream s2", "jumbo.plan:7: stream s2" */
    bool enabled; /* enabled=no keeps a stream in the plan and out of the run */

    pks_stack stack;      /* empty for a capture */
    char *capture_path;   /* resolved; NULL for a stack */
    GBytes *frame;        /* in place of both: a probe's */
    GArray *fields;       /* pks_field_spec */
    GArray *expectations; /* pks_expectation */
    pks_payload *payload;
    bool has_sizes;
    char *size_text;   /* as typed: streams that have the same one can share their sizes */
    pks_values sizes;  /* 14..PKS_MAX_FRAME_BYTES each; imix and RFC 6985 strings are lists */
    bool size_is_mtu;  /* the list holds 0 for RFC 6985's z, the largest frame that the port carries */
    bool size_is_imix; /* asked for by name, so a size that is too small for its frame is raised */
    pks_checksums checksums;
    bool sign;
    bool allows_stale; /* checksums=known */
    bool skip_oversize;

    pks_pace_kind pace;
    GArray *rates; /* pks_rate; one for each step of a ramp, at most PKS_MAX_LIST_VALUES */
    pks_fine_ns gap;
    uint64_t ipg_bytes;
    uint64_t step_time_ns; /* 0: no ramp. Else either the rates or the sizes step, never both */
    uint64_t burst_frames; /* 0: no bursts; given together with burst_gap */
    pks_fine_ns burst_gap;
    uint64_t count; /* 0: not given */
    uint64_t loops; /* 0: not given; may be PKS_FOREVER */
    uint64_t loop_gap_ns;
    bool has_start;
    uint64_t start_ns;
    uint64_t rate_divisor;      /* 0: not given */
    uint64_t weight_millionths; /* PKS_RATE_SCALE unless given */

    /* Captures only. */
    pks_side side;       /* with split=, the one whose frames it sends */
    GArray *client_nets; /* pks_prefix; empty for split=auto, NULL with no split= */
    pks_stack pops, pushes;
    pks_address_map *map;
    bool is_unique;
    bool segments_oversize;
    uint32_t segment_mtu;        /* 0: not given */
    bool swaps_addresses;        /* each frame goes the other way; the fields apply after that */
    uint64_t speed_millionths;   /* 0: not given; never together with a pace */
    uint64_t max_gap_ns;         /* PKS_FOREVER unless given */
    pks_capture_options capture; /* owns its ranges and its filter */
} pks_stream_spec;

/* Errors name the file and line, or the stream, and the key. */
pks_stream_spec *pks_stream_spec_new(const pks_plan *plan, const pks_stream *stream, GError **error);
pks_stream_spec *pks_stream_spec_new_empty(void);
void pks_stream_spec_free(pks_stream_spec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_stream_spec, pks_stream_spec_free)

/* Checks every stream as far as can be done with no port and no capture. */
bool pks_plan_check_streams(const pks_plan *plan, GError **error);

/* For a plan from a file: refuses, by file and line, an enabled stream whose capture cannot be opened. */
bool pks_plan_check_captures(const pks_plan *plan, GError **error);

/* Whether a key is a setting or a field; suggests the nearest if not. */
bool pks_setting_check_key(const char *key, GError **error);

bool pks_setting_is_for_captures(const char *key);

/* Checks one setting or field on its own, as a form does while it is typed. */
bool pks_setting_check(const char *key, const char *value, const char *base_dir, GError **error);

/* The edits that need no value of a field and no size. They point into the spec. */
pks_edits pks_spec_edits(const pks_stream_spec *spec);

/* Whether a replayed frame differs from one sending to the next. */
bool pks_spec_patches_replay(const pks_stream_spec *spec);
