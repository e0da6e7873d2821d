#ifndef TXS_TEAM_H
#define TXS_TEAM_H

#include "runtime/call.h"

/* Joins the call's threads, if it started any. */
void txs_disband_team(txs_call *call);

#endif
