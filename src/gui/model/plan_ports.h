/* The command of a plan, and the ports that it names. */
#pragma once

#include "host/interface.h"
#include "plan/options.h"
#include "traffic/link.h"

/* send, test, rfc2544 or y1564. */
const char *gui_plan_command(const pks_plan *plan);

/* Keeps the sending port, and drops the options that the new command does not take. */
void gui_plan_set_command(pks_plan *plan, const char *command);

/* `send` and the tests have different names for the option that holds the sending port. */
const char *gui_plan_tx_key(const pks_plan *plan);
const char *gui_plan_tx_port(const pks_plan *plan);

/* The kernel's interface behind eth1, raw:eth1 or xdp:eth1; false for NULL and for other ports. */
bool gui_port_interface(const char *port, pks_interface *interface);

/* What is known of the sending port without opening it. Its name points into the plan. */
pks_link gui_plan_link(const pks_plan *plan);
