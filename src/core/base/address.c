#include "base/address.h"

#include <arpa/inet.h>

bool pks_address_parse(const char *text, pks_address *address, GError **error)
{
    *address = (pks_address){0};
    if (inet_pton(AF_INET, text, address->bytes) == 1)
        address->size = sizeof(struct in_addr);
    else if (inet_pton(AF_INET6, text, address->bytes) == 1)
        address->size = sizeof(struct in6_addr);
    return address->size ||
           pks_fail_input(error, "'%s' is not an IP address; write one such as 198.19.0.2 or 2001:2::2",
                          text);
}

GArray *pks_addresses_parse(const char *text, GError **error)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(pks_address));
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        pks_address address;
        if (!pks_address_parse(g_strstrip(*word), &address, error))
            return NULL;
        g_array_append_val(addresses, address);
    }
    return g_steal_pointer(&addresses);
}

bool pks_addresses_check(const char *text, GError **error)
{
    g_autoptr(GArray) addresses = pks_addresses_parse(text, error);
    return addresses && (addresses->len > 0 || pks_address_parse(text, &(pks_address){0}, error));
}
