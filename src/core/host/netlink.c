#include "host/netlink.h"

#include <errno.h>
#include <string.h>

enum {
    SEQUENCE = 1,
    BUFFER_BYTES = 32768, /* the most that the kernel puts in one datagram */
};

static int converse(struct mnl_socket *socket, const pks_netlink_request *request, mnl_cb_t on_reply,
                    void *context)
{
    _Alignas(struct nlmsghdr) char buffer[BUFFER_BYTES];
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    message->nlmsg_type = request->type;
    message->nlmsg_flags = NLM_F_REQUEST | request->flags | (request->is_dump ? NLM_F_DUMP : NLM_F_ACK);
    message->nlmsg_seq = SEQUENCE;
    memcpy(mnl_nlmsg_put_extra_header(message, request->header_bytes), request->header,
           request->header_bytes);
    if (request->text &&
        !mnl_attr_put_strz_check(message, sizeof buffer, request->text_attribute, request->text))
        return ENODEV;
    if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
        return errno;

    for (;;) {
        ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof buffer);
        if (length < 0)
            return errno;
        /* A table that changed during its dump is still a fair picture, but libmnl would refuse it. */
        int left = (int)length;
        for (message = (void *)buffer; mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left))
            message->nlmsg_flags &= (uint16_t)~NLM_F_DUMP_INTR;
        int status = mnl_cb_run(buffer, (size_t)length, SEQUENCE, 0, on_reply, context);
        if (status != MNL_CB_OK)
            return status == MNL_CB_STOP ? 0 : errno;
    }
}

int pks_netlink_ask(const pks_netlink_request *request, mnl_cb_t on_reply, void *context)
{
    struct mnl_socket *socket = mnl_socket_open2(request->protocol, SOCK_CLOEXEC);
    if (!socket)
        return errno;
    int failure = converse(socket, request, on_reply, context);
    mnl_socket_close(socket);
    return failure;
}

static const struct nlattr *find_between(const struct nlattr *attribute, const char *end, uint16_t type)
{
    for (; mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
         attribute = mnl_attr_next(attribute)) {
        if (mnl_attr_get_type(attribute) == type)
            return attribute;
    }
    return NULL;
}

const struct nlattr *pks_netlink_find(const struct nlmsghdr *message, size_t header_bytes, uint16_t type)
{
    return find_between(mnl_nlmsg_get_payload_offset(message, header_bytes),
                        mnl_nlmsg_get_payload_tail(message), type);
}

const struct nlattr *pks_netlink_find_nested(const struct nlattr *nest, uint16_t type)
{
    return nest ? find_between(mnl_attr_get_payload(nest), (const char *)nest + mnl_attr_get_len(nest), type)
                : NULL;
}
