/* Frames from the words of a stream, for tests. */
#pragma once

#include "plan/spec.h"

/* Builds the stack in words[0], or edits `bytes` if they are given. */
static inline pks_frame *frame_from_words(char **words, const uint8_t *bytes, uint32_t size, GError **refusal)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(pks_plan) plan = pks_plan_new();
    pks_plan_add_words(plan, (const char *const *)words, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, plan->streams->pdata[0], &error);
    g_assert_no_error(error);
    g_autofree pks_assignment *assignments = g_new(pks_assignment, spec->fields->len);
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        g_assert_true(field->values.last_index == 0);
        assignments[i] = (pks_assignment){field->ref, pks_values_at(&field->values, 0), field->bytes, false};
    }
    pks_edits edits = pks_spec_edits(spec);
    edits.assignments = assignments;
    edits.assignment_count = spec->fields->len;
    edits.size = spec->has_sizes ? (uint32_t)pks_values_at(&spec->sizes, 0) : 0;
    return bytes ? pks_frame_edit(bytes, size, &edits, refusal)
                 : pks_frame_build(&spec->stack, &edits, refusal);
}

static inline pks_frame *build_from_words(char **words)
{
    g_autoptr(GError) error = NULL;
    pks_frame *frame = frame_from_words(words, NULL, 0, &error);
    g_assert_no_error(error);
    return frame;
}

static inline pks_frame *build_from_line(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    return build_from_words(words);
}

static inline pks_frame *try_edit(const uint8_t *bytes, uint32_t size, const char *settings, GError **refusal)
{
    g_autofree char *line = g_strconcat("any.pcap ", settings, NULL);
    g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", -1);
    return frame_from_words(words, bytes, size, refusal);
}

static inline pks_frame *edit_from_line(const uint8_t *bytes, uint32_t size, const char *settings)
{
    g_autoptr(GError) error = NULL;
    pks_frame *frame = try_edit(bytes, size, settings, &error);
    g_assert_no_error(error);
    return frame;
}

/* In hex, so that a failure shows both. */
static inline void assert_same_bytes(const void *bytes, size_t size, const void *expected,
                                     size_t expected_size)
{
    if (size == expected_size && memcmp(bytes, expected, size) == 0)
        return;
    g_assert_cmpstr(pks_hex_format(bytes, size), ==, pks_hex_format(expected, expected_size));
}
