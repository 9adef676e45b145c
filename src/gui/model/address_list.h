/* Named addresses, and the two files that hold them: our address book and packETH's addresslist. */
#pragma once

#include "proto/proto.h"

enum {
    GUI_MAX_ADDRESSES = 10000,
    GUI_MAX_ADDRESS_FILE_BYTES = 4 << 20,
};

typedef enum {
    GUI_ADDRESS_NAME,
    GUI_ADDRESS_MAC,
    GUI_ADDRESS_IPV4,
    GUI_ADDRESS_IPV6,
    GUI_ADDRESS_PARTS,
} gui_address_part;

typedef struct {
    char *parts[GUI_ADDRESS_PARTS]; /* UTF-8; "" where it has none */
} gui_address;

/* An array of gui_address. */
GPtrArray *gui_addresses_new(void);
gui_address *gui_addresses_add(GPtrArray *addresses);

/* Checks the text and keeps its usual form; empty text clears the part. */
bool gui_address_set(gui_address *address, gui_address_part part, const char *text, GError **error);

/* Moves over those that `addresses` lacks, and says how many that was. */
guint gui_addresses_merge(GPtrArray *addresses, GPtrArray *more);

/* Lines of IPv4,IPv6,MAC,name, as packETH or a spreadsheet saves them. Errors name the line. */
GPtrArray *gui_addresses_parse_packeth(const char *text, size_t length, GError **error);

/* Reads that file, within the limit on size. */
GPtrArray *gui_addresses_import(const char *path, GError **error);

/* The user's own book; with no file yet, it is empty. */
GPtrArray *gui_addresses_load(GError **error);
bool gui_addresses_save(const GPtrArray *addresses, GError **error);
