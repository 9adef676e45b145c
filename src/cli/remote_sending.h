/* cli_send_plan for a plan whose `interface` is an ssh:// port. */
#pragma once

#include "agent/remote_port.h"
#include "sending.h"

cli_exit cli_send_plan_remotely(const pks_plan *plan, const cli_sending_hooks *hooks);
