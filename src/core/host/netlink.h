/* One question to the kernel over netlink. */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <stdbool.h>

typedef struct {
    int protocol;  /* NETLINK_ROUTE, which is 0, or NETLINK_GENERIC */
    uint16_t type; /* RTM_GETLINK */
    bool is_dump;
    uint16_t flags;     /* NLM_F_CREATE */
    const void *header; /* the type's own: struct ifinfomsg */
    size_t header_bytes;
    uint16_t text_attribute;
    const char *text; /* may be NULL */
} pks_netlink_request;

/* Calls `on_reply` for each message of the answer. Gives 0 or an errno. */
int pks_netlink_ask(const pks_netlink_request *request, mnl_cb_t on_reply, void *context);

/* A message's attribute, which follows its type's header, or one inside another; NULL if it is absent, or if
 * `nest` is NULL. */
const struct nlattr *pks_netlink_find(const struct nlmsghdr *message, size_t header_bytes, uint16_t type);
const struct nlattr *pks_netlink_find_nested(const struct nlattr *nest, uint16_t type);
