#include "measure/compare/change_log.h"

#include "frame/dissect.h"

enum {
    MAX_ALLOWED_CHANGES = PKS_MAX_CHANGES - 8 /* so that a fault always finds room */
};

void pks_change_log_clear(pks_change_log *log)
{
    g_free(log->rows);
    *log = (pks_change_log){0};
}

static bool is_same_change(const pks_logged_change *a, const pks_logged_change *b)
{
    return a->subject.kind == b->subject.kind && a->subject.nth == b->subject.nth &&
           a->subject.proto == b->subject.proto && a->subject.field == b->subject.field &&
           a->is_allowed == b->is_allowed;
}

static void merge_value(pks_logged_value *into, const pks_logged_value *from)
{
    into->varies |= from->varies || from->value != into->value || from->bit_width != into->bit_width;
}

static uint32_t merge_row(pks_change_log *log, const pks_logged_change *change)
{
    for (uint32_t i = 0; i < log->count; i++) {
        pks_logged_change *row = &log->rows[i];
        if (!is_same_change(row, change))
            continue;
        row->frames += change->frames;
        merge_value(&row->sent, &change->sent);
        merge_value(&row->received, &change->received);
        return i;
    }
    if (log->count >= (change->is_allowed ? MAX_ALLOWED_CHANGES : PKS_MAX_CHANGES))
        return PKS_MAX_CHANGES;
    log->rows = g_renew(pks_logged_change, log->rows, log->count + 1);
    log->rows[log->count] = *change;
    return log->count++;
}

uint32_t pks_change_log_add(pks_change_log *log, const pks_comparison *comparison, const pks_difference *d)
{
    return merge_row(log, &(pks_logged_change){
                              .subject = d->subject,
                              .is_allowed = d->allowance != PKS_FORBIDDEN,
                              .is_hop = d->allowance == PKS_ALLOWED_LOWER,
                              .frames = 1,
                              .sent = {.value = pks_place_value(comparison->sent.bytes, d->sent),
                                       .bit_width = d->sent.bit_width},
                              .received = {.value = pks_place_value(comparison->received.bytes, d->received),
                                           .bit_width = d->received.bit_width},
                          });
}

void pks_change_log_merge(pks_change_log *into, const pks_change_log *from)
{
    for (uint32_t i = 0; i < from->count; i++)
        merge_row(into, &from->rows[i]);
}

uint64_t pks_change_log_refuse_stray_hops(pks_change_log *log, uint64_t frames)
{
    uint64_t routed = 0;
    for (uint32_t i = 0; i < log->count; i++)
        routed = MAX(routed, log->rows[i].is_hop ? log->rows[i].frames : 0);
    if (routed >= frames)
        return 0;
    for (uint32_t i = 0; i < log->count; i++)
        log->rows[i].is_allowed &= !log->rows[i].is_hop;
    return routed;
}

static bool is_layer_change(const pks_change_subject *subject)
{
    return subject->kind >= PKS_ADDED_LAYER;
}

static char *key_of(const pks_change_subject *subject)
{
    if (subject->kind == PKS_CHANGED_BYTE)
        return g_strdup_printf("byte@%u", subject->nth);
    const char *name = subject->field ? subject->field->name : subject->proto->name;
    return subject->nth > 1 ? g_strdup_printf("%s#%u", name, subject->nth) : g_strdup(name);
}

static char *value_text(const pks_change_subject *subject, const pks_logged_value *value, bool is_present)
{
    if (value->varies)
        return g_strdup("various");
    if (value->bit_width == 0)
        return g_strdup(is_present ? "present" : "none");
    if (!subject->field)
        return g_strdup_printf("0x%02x", (unsigned)value->value);
    if (subject->field->kind == PKS_KIND_BYTES)
        return g_strdup_printf("%u bytes", value->bit_width / 8);
    return pks_field_format(subject->field, value->value);
}

static char *declaration_of(const pks_logged_change *row, const pks_change *change)
{
    const pks_change_subject *subject = &row->subject;
    bool has_one_value = !row->received.varies && row->received.bit_width &&
                         (!subject->field || subject->field->kind != PKS_KIND_BYTES);
    if (subject->kind == PKS_REMOVED_KIND)
        return g_strdup_printf("expect.%s=none", subject->proto->name);
    if (is_layer_change(subject) && !has_one_value)
        return g_strdup_printf("expect.%s=any", subject->proto->name);
    return g_strdup_printf("expect.%s=%s", change->field, has_one_value ? change->received : "any");
}

void pks_change_log_report(const pks_change_log *log, pks_rx_stream *result)
{
    result->changes = g_new0(pks_change, log->count);
    for (uint32_t i = 0; i < 2 * log->count; i++) {
        const pks_logged_change *row = &log->rows[i % log->count];
        if (row->is_allowed != (i >= log->count))
            continue;
        pks_change *change = &result->changes[result->change_count++];
        *change = (pks_change){
            .field = key_of(&row->subject),
            .sent = value_text(&row->subject, &row->sent, row->subject.kind > PKS_ADDED_LAYER),
            .received = value_text(&row->subject, &row->received, row->subject.kind == PKS_ADDED_LAYER),
            .frames = row->frames,
            .is_allowed = row->is_allowed,
        };
        change->declaration = declaration_of(row, change);
    }
}
