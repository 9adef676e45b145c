#include "plan/spec_edit.h"

pks_field_spec *pks_spec_field(const pks_stream_spec *spec, const char *name, uint32_t nth)
{
    const pks_field *field = pks_field_find(name);
    for (guint i = 0; i < spec->fields->len; i++) {
        pks_field_spec *given = &g_array_index(spec->fields, pks_field_spec, i);
        if (given->ref.field == field && given->ref.nth == nth)
            return given;
    }
    return NULL;
}

void pks_spec_set_field(pks_stream_spec *spec, const char *name, uint32_t nth, pks_values values)
{
    pks_field_spec *given = pks_spec_field(spec, name, nth);
    if (given) {
        pks_values_clear(&given->values);
        given->values = values;
        return;
    }
    pks_field_spec added = {.key = nth == 1 ? g_strdup(name) : g_strdup_printf("%s#%u", name, nth),
                            .ref = {.field = pks_field_find(name), .nth = nth},
                            .values = values};
    g_array_append_val(spec->fields, added);
}

void pks_spec_unset_field(pks_stream_spec *spec, const char *name, uint32_t nth)
{
    const pks_field_spec *given = pks_spec_field(spec, name, nth);
    if (given)
        g_array_remove_index(spec->fields, (guint)(given - &g_array_index(spec->fields, pks_field_spec, 0)));
}

void pks_spec_set_size(pks_stream_spec *spec, uint32_t frame_bytes)
{
    pks_values_clear(&spec->sizes);
    g_free(spec->size_text);
    spec->sizes = (pks_values){.first = frame_bytes};
    spec->size_text = g_strdup_printf("%u", frame_bytes);
    spec->has_sizes = true;
}
