/* The command of a plan, and the ports that it names. */
#pragma once

#include "host/interface.h"
#include "plan/options.h"
#include "traffic/link.h"

const char *gui_plan_command(const pks_plan *plan);

/* False where a method chooses the rate of each trial. */
bool gui_plan_keeps_rates(const pks_plan *plan);

/* False for the tests that use sockets, which have neither. */
bool gui_plan_has_streams_and_ports(const pks_plan *plan);

/* Keeps the sending port. What the new command does not take goes to the shelf, and what is there and it
 * takes comes back. */
void gui_plan_set_command(pks_plan *plan, pks_plan *shelf, const char *command);

/* `send` and the tests have different names for the option that holds the sending port. */
const char *gui_plan_tx_key(const pks_plan *plan);

/* Every port that has been chosen, once. The strings are the plan's. */
GPtrArray *gui_plan_ports(const pks_plan *plan);

/* Where a stream leaves and arrives; NULL if that is not chosen. Of a pattern's copies they speak of the
 * first, and so they do for a NULL stream. */
const char *gui_stream_tx_port(const pks_plan *plan, const pks_stream *stream);
const char *gui_stream_rx_port(const pks_plan *plan, const pks_stream *stream);
const char *gui_stream_gateway(const pks_plan *plan, const pks_stream *stream);

/* The kernel's interface behind eth1, raw:eth1 or xdp:eth1; false for NULL and for other ports. */
bool gui_port_interface(const char *port, pks_interface *interface);

/* What is known of a port, which may be NULL, without opening it. Its name points to `port`. */
pks_link gui_port_link(const pks_plan *plan, const char *port);
pks_link gui_stream_link(const pks_plan *plan, const pks_stream *stream);
