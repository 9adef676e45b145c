/* Value forms, sizes and rates. */
#include "plan/series.h"

/* A cycle as text, cut to the first `shown` values, then its length less one. */
static char *cycle_text(const char *key, const char *text, unsigned shown, GError **error)
{
    pks_field_ref ref;
    pks_values values;
    g_autoptr(GBytes) bytes = NULL;
    g_assert_true(pks_field_ref_parse(key, &ref, NULL));
    if (!pks_values_parse(&ref, text, &values, &bytes, error))
        return NULL;
    pks_field number = {.bit_width = (uint16_t)(bytes ? g_bytes_get_size(bytes) * 8 : ref.place.bit_width),
                        .kind = PKS_KIND_HEX};
    const pks_field *field = ref.field && !bytes ? ref.field : &number;
    GString *cycle = g_string_new(values.shuffled ? "shuffled " : "");
    for (unsigned i = 0; i < shown && i <= values.last_index; i++) {
        g_autofree char *value =
            pks_field_format(field, pks_values_at(&values, i) & pks_bits_mask(field->bit_width));
        g_string_append_printf(cycle, "%s ", value);
    }
    g_string_append_printf(cycle, "[%" G_GUINT64_FORMAT "]", (guint64)values.last_index);
    pks_values_clear(&values);
    return g_string_free(cycle, false);
}

static void test_forms(void)
{
    static const char *const cases[][3] = {
        {"ip.ttl", "64", "64 [0]"},
        {"ip.ttl", "1..255", "1 2 3 [254]"},
        {"ip.ttl", "10..1:4", "10 6 2 [2]"},
        {"ip.ttl", "1 .. 10 : 4", "1 5 9 [2]"},
        {"ip.ttl", "254+1", "254 255 0 [255]"},
        {"ip.ttl", "4+-4", "4 0 252 [63]"},
        {"ip.ttl", "7, 1..2,7", "7 1 2 [3]"},
        {"ip.ttl", "Random", "shuffled 0 1 2 [255]"},
        {"ip.hdr_len", "20..60:8", "20 28 36 [5]"},
        {"ip.src", "198.18.0.9/30", "198.18.0.8 198.18.0.9 198.18.0.10 [3]"},
        {"ip.src", "random:0.0.0.0/0", "shuffled 0.0.0.0 0.0.0.1 0.0.0.2 [4294967295]"},
        {"ip.src", "198.18.0.1..198.18.9.1:0.0.1.0", "198.18.0.1 198.18.1.1 198.18.2.1 [9]"},
        {"ip.src", "198.18.0.1..198.18.9.1:256", "198.18.0.1 198.18.1.1 198.18.2.1 [9]"},
        {"ipv6.src", "2001:2::1..2001:2::1:2", "2001:2::1 2001:2::2 2001:2::3 [65537]"},
        {"ipv6.src", "2001:2::1..2001:2::9+4", "2001:2::1 2001:2::5 2001:2::9 [2]"},
        {"ipv6.src", "2001:2::/64", "2001:2:: 2001:2::1 2001:2::2 [18446744073709551615]"},
        {"eth.src", "02:00:00:00:00:01..02:00:00:00:00:11:16", "02:00:00:00:00:01 02:00:00:00:00:11 [1]"},
        {"tcp.flags", "syn+ack,rst", "0x012 0x004 [1]"},
        {"byte@42:2", "0xfffe+1", "0xfffe 0xffff 0x0000 [65535]"},
        {"ip.options", "01010100..01010101", "0x01010100 0x01010101 [1]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *cycle = cycle_text(cases[i][0], cases[i][1], 3, &error);
        g_assert_no_error(error);
        g_assert_cmpstr(cycle, ==, cases[i][2]);
    }
}

static void assert_says(const GError *error, const char *words)
{
    g_assert_error(error, PKS_ERROR, PKS_ERROR_INPUT);
    if (!strstr(error->message, words))
        g_error("'%s' lacks '%s'", error->message, words);
}

static void test_bad_settings(void)
{
    static const char *const cases[][3] = {
        {"ip.ttl", "1..256", "256"},
        {"ip.ttl", "1..9:0", "step of 0"},
        {"ip.ttl", "1,,2", "empty item"},
        {"ip.src", "198.18.0.0/33", "/0 to /32"},
        {"ip.src", "198.18.0.0/16,198.19.0.1", "over 65536 values"},
        {"ipv6.src", "2001:2::1..2001:2::g", "'2001:2::g'"},
        {"byte@0:1", "256", "8 bits"},
        {"ip.options", "01010100,0101010101010100", "one length"},
        {"size", "13", "14 to 65535"},
        {"size", "9,000", "thousands"},
        {"size", "60+1", "out of range"},
        {"size", "jumbo", "imix"},
        {"rate", "9,28G", "comma"},
        {"rate", "1G..9,5G:1G", "comma"},
        {"rate", "1..40G:1G", "no unit"},
        {"rate", "1G..40G", "no step"},
        {"rate", "1G..50%:1G", "mixes units"},
        {"rate", "1G..40G:1k", "over 65536 steps"},
        {"rate", "", "not a rate"},
        {"data-rate", "50%", "not a bit rate"},
        {"gap", "7", "no unit"},
        {"gap", "7,5us", "comma"},
        {"ipg", "11", "line rate"},
        {"count", "0", "nothing"},
        {"speed", "0", "out of range"},
        {"frame", "0", "from 1"},
        {"frame", "9..3", "backwards"},
        {"checksums", "yes", "auto, fix, known, keep"},
        {"sise", "60", "did you mean size?"},
        {"ip.scr", "1", "ip.src"},
        {"duration", "1s", "--duration"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(pks_setting_check(cases[i][0], cases[i][1], NULL, &error));
        assert_says(error, cases[i][2]);
    }
}

static void test_imix_is_even(void)
{
    pks_stream_spec spec = {0};
    g_assert_true(pks_sizes_parse("IMIX", &spec, NULL));
    pks_values sizes = spec.sizes;
    g_assert_true(spec.size_is_imix && sizes.last_index == 11);
    unsigned counts[1515] = {0};
    for (size_t i = 0; i < 12; i++) {
        counts[sizes.list[i]]++;
        g_assert_true(sizes.list[i] == 60 || sizes.list[(i + 1) % 12] == 60);
    }
    g_assert_true(counts[60] == 7 && counts[590] == 4 && counts[1514] == 1);
    pks_values_clear(&sizes);
}

static void test_mix_letters_include_the_fcs(void)
{
    static const unsigned expected[] = {60, 124, 252, 508, 1020, 1276, 1514, 2108, 8996, 15996, 0};
    pks_stream_spec spec = {0};
    g_assert_true(pks_sizes_parse("abcdefghijz", &spec, NULL));
    pks_values sizes = spec.sizes;
    g_assert_true(spec.size_is_mtu && !spec.size_is_imix && sizes.last_index == 10);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpuint((unsigned)sizes.list[i], ==, expected[i]);
    pks_values_clear(&sizes);
}

static void test_ramps(void)
{
    static const pks_rate expected[] = {{PKS_RATE_PERCENT, 30000000},
                                        {PKS_RATE_PERCENT, 17500000},
                                        {PKS_RATE_PERCENT, 5000000},
                                        {PKS_RATE_FRAMES, 2000000000},
                                        {PKS_RATE_MAX, 0}};
    g_autoptr(GArray) rates = g_array_new(false, false, sizeof(pks_rate));
    g_assert_true(pks_rates_parse("30%..1%:12.5%, 2kpps,max", rates, NULL));
    g_assert_cmpuint(rates->len, ==, G_N_ELEMENTS(expected));
    for (guint i = 0; i < rates->len; i++) {
        g_assert_cmpint(g_array_index(rates, pks_rate, i).unit, ==, expected[i].unit);
        g_assert_cmpuint(g_array_index(rates, pks_rate, i).millionths, ==, expected[i].millionths);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/values/forms", test_forms);
    g_test_add_func("/values/bad-settings", test_bad_settings);
    g_test_add_func("/values/imix-is-even", test_imix_is_even);
    g_test_add_func("/values/mix-letters-include-the-fcs", test_mix_letters_include_the_fcs);
    g_test_add_func("/values/ramps", test_ramps);
    return g_test_run();
}
