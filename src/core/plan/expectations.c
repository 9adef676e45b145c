#include "plan/expectations.h"

#include "plan/values.h"

static bool parse_subject(const char *name, pks_expectation *expectation, GError **error)
{
    if (strpbrk(name, ".@"))
        return pks_field_ref_parse(name, &expectation->ref, error);
    expectation->proto = pks_proto_find(name);
    expectation->subject = expectation->proto ? PKS_OF_LAYER : PKS_OF_HEADERS;
    return expectation->proto || g_ascii_strcasecmp(name, "headers") == 0 ||
           pks_fail_input(error,
                          "'%s' is no field or layer; write expect.vlan.id=200, expect.vlan=none or "
                          "expect.headers=any",
                          name);
}

static bool parse_value(const char *text, pks_expectation *expectation, GError **error)
{
    pks_values values;
    g_autoptr(GBytes) bytes = NULL;
    if (!pks_values_parse(&expectation->ref, text, &values, &bytes, error))
        return false;
    bool is_one = values.last_index == 0;
    expectation->expected = PKS_EXPECT_VALUE;
    expectation->value = pks_values_at(&values, 0);
    pks_values_clear(&values);
    if (bytes)
        return pks_fail_input(error, "a field of no fixed length cannot be required; use same or any");
    return is_one || pks_fail_input(error, "'%s' is several values; give one, or same or any", text);
}

bool pks_expectation_parse(const char *key, const char *value, pks_expectation *expectation, GError **error)
{
    *expectation = (pks_expectation){0};
    if (!parse_subject(key + strlen(PKS_EXPECT_PREFIX), expectation, error))
        return false;
    bool is_layer = expectation->subject == PKS_OF_LAYER;
    if (!value || g_ascii_strcasecmp(value, "any") == 0)
        expectation->expected = PKS_EXPECT_ANY;
    else if (g_ascii_strcasecmp(value, "same") == 0)
        expectation->expected = PKS_EXPECT_SAME;
    else if (expectation->subject == PKS_OF_FIELD)
        return parse_value(value, expectation, error);
    else if (is_layer && g_ascii_strcasecmp(value, "none") == 0)
        expectation->expected = PKS_EXPECT_NONE;
    else
        return pks_fail_input(error, "'%s' is not %s; to require a value, name a field, as in %s", value,
                              is_layer ? "none, same or any" : "same or any", "expect.vlan.id=200");
    return true;
}
